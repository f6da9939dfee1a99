package dev.rideout.outbox.store;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** Borrows from the application's data source, and knows how many connections that can spare for long. */
final class PooledConnections implements Connections {
    /** At most one connection in so many is kept, so a pool of one or two gives up none. */
    private static final int SHARE = 3;

    /** JDBC has no way to ask for a pool's size, so these are each pool's class and its getter. */
    private static final Map<String, String> SIZE_GETTERS = Map.of(
            "com.zaxxer.hikari.HikariDataSource", "getMaximumPoolSize",
            "org.apache.commons.dbcp2.BasicDataSource", "getMaxTotal",
            "org.apache.tomcat.jdbc.pool.DataSource", "getMaxActive",
            "com.mchange.v2.c3p0.ComboPooledDataSource", "getMaxPoolSize");

    private final ConnectionSource source;
    private final AtomicInteger kept = new AtomicInteger();

    PooledConnections(ConnectionSource source) {
        this.source = source;
    }

    @Override
    public <T extends @Nullable Object> T use(Use<T> work) throws SQLException {
        try (Connection connection = borrow()) {
            return work.on(connection);
        }
    }

    @Override
    public Connections dedicated() {
        return new DedicatedConnection(this);
    }

    @Override
    public void release() {}

    Connection borrow() throws SQLException {
        return source.take();
    }

    /** Counts one more connection as kept, or returns false if the pool can't spare it. */
    boolean reserve() {
        int most = size() / SHARE;
        return kept.getAndUpdate(now -> now < most ? now + 1 : now) < most;
    }

    void cancelReservation() {
        kept.decrementAndGet();
    }

    /** A data source of an unknown kind may have only one connection, so it counts as having none to spare. */
    private int size() {
        for (Map.Entry<String, String> getter : SIZE_GETTERS.entrySet()) {
            int size = sizeAs(getter.getKey(), getter.getValue());
            if (size > 0) {
                return size;
            }
        }
        return 0;
    }

    private int sizeAs(String className, String getter) {
        DataSource dataSource = source.dataSource();
        try {
            Class<?> type =
                    Class.forName(className, false, dataSource.getClass().getClassLoader());
            if (!type.isInstance(dataSource) && !dataSource.isWrapperFor(type)) {
                return 0;
            }
            Object pool = type.isInstance(dataSource) ? dataSource : dataSource.unwrap(type);
            return type.getMethod(getter).invoke(pool) instanceof Integer size ? size : 0;
        } catch (ReflectiveOperationException | SQLException | RuntimeException e) {
            return 0;
        }
    }
}
