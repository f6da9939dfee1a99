package dev.rideout.spring.jdbc;

import com.zaxxer.hikari.metrics.IMetricsTracker;
import com.zaxxer.hikari.metrics.MetricsTrackerFactory;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;

/** The bulkhead waits for the pool in short slices. This keeps the pool's meters counting callers, not slices. */
final class PoolMeters {
    private volatile IMetricsTracker tracker = new IMetricsTracker() {};

    interface Borrowing {
        Connection get() throws SQLException;
    }

    MetricsTrackerFactory around(MetricsTrackerFactory factory) {
        return (name, stats) -> {
            IMetricsTracker real = factory.create(name, stats);
            tracker = real;
            return new IMetricsTracker() {
                @Override
                public void recordConnectionCreatedMillis(long millis) {
                    real.recordConnectionCreatedMillis(millis);
                }

                @Override
                public void recordConnectionUsageMillis(long millis) {
                    real.recordConnectionUsageMillis(millis);
                }

                @Override
                public void close() {
                    real.close();
                }
            };
        };
    }

    Connection time(Borrowing borrowing) throws SQLException {
        long start = System.nanoTime();
        try {
            return borrowing.get();
        } catch (SQLTransientConnectionException e) {
            tracker.recordConnectionTimeout();
            throw e;
        } finally {
            tracker.recordConnectionAcquiredNanos(System.nanoTime() - start);
        }
    }
}
