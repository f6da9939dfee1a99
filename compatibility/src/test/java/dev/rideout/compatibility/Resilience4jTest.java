package dev.rideout.compatibility;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.zaxxer.hikari.HikariDataSource;
import dev.rideout.Dependency;
import dev.rideout.Policy;
import dev.rideout.jdbc.Database;
import dev.rideout.testkit.Fault;
import dev.rideout.testkit.RequestMatcher;
import io.github.resilience4j.retry.Retry;
import io.github.resilience4j.retry.RetryConfig;
import java.net.ConnectException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class Resilience4jTest {
    private static final int CALLERS = 16;
    private static final int CALLS_IN_OUTAGE = 2000;

    private static Retry blindRetry(int attempts, Duration wait) {
        return Retry.of(
                "blind",
                RetryConfig.custom().maxAttempts(attempts).waitDuration(wait).build());
    }

    @ParameterizedTest
    @EnumSource(names = {"POSTGRESQL", "MARIADB"})
    void aBlindRetryDoublesNothingWhenCommitRepliesAreLost(Engine engine) throws Exception {
        try (var stage = new Stage(engine)) {
            Ordeal.createTables(stage);
            DataSource pool = stage.pool();
            Retry retry = blindRetry(10, Duration.ofMillis(10));

            Ordeal.endure(stage, pool, (thread, number) -> retry.executeCallable(() -> Ordeal.purchase(pool, number)));

            assertThat(retry.getMetrics().getNumberOfFailedCallsWithRetryAttempt())
                    .isZero();
        }
    }

    /** A short deadline hands each failure to the retry, which comes straight back. */
    @ParameterizedTest
    @EnumSource(names = {"POSTGRESQL", "MARIADB"})
    void aStormOfRetriesDoesNotReachTheServer(Engine engine) throws Exception {
        ExecutorService threads = Executors.newFixedThreadPool(CALLERS);
        try (var stage = new Stage(engine);
                var pool = new HikariDataSource()) {
            Ordeal.createTables(stage);
            pool.setJdbcUrl(stage.url() + "&rideout.deadline=1s&rideout.open-after=200ms");
            pool.setUsername(stage.user);
            pool.setPassword(stage.password);
            Ordeal.purchase(pool, CALLERS);
            Ordeal.until(() -> pool.getHikariPoolMXBean().getIdleConnections() == pool.getMaximumPoolSize());
            Retry retry = blindRetry(Integer.MAX_VALUE, Duration.ofMillis(5));
            var calls = new AtomicInteger();

            int before = stage.proxy.accepted();
            long began = System.nanoTime();
            stage.proxy.refuse();
            assertThat(stage.proxy.resetAll()).isPositive();
            List<Future<Long>> callers = IntStream.range(0, CALLERS)
                    .mapToObj(number -> threads.submit(Retry.decorateCallable(retry, () -> {
                        calls.incrementAndGet();
                        return Ordeal.purchase(pool, number);
                    })))
                    .toList();
            Ordeal.until(() -> calls.get() >= CALLS_IN_OUTAGE);
            int attempts = stage.proxy.accepted() - before;
            long millis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - began);
            stage.proxy.heal();
            for (Future<Long> caller : callers) {
                caller.get(1, TimeUnit.MINUTES);
            }

            // One try for each pooled connection, and the prober's: five quick ones, then at most four a second.
            assertThat(attempts).isBetween(1, pool.getMaximumPoolSize() + 6 + (int) (millis / 250));
            assertThat(stage.column("SELECT number FROM purchase"))
                    .hasSize(CALLERS + 1)
                    .doesNotHaveDuplicates();
        } finally {
            threads.shutdownNow();
        }
    }

    @Test
    void anUnknownOutcomeIsDoubledByABlindRetryAndNotByOneThatReadsTheState() throws Exception {
        // docs:begin resilience4j-safe-retry
        RetryConfig safe = RetryConfig.custom()
                .retryOnException(e -> e instanceof SQLException sql
                        && ("40001".equals(sql.getSQLState()) || "58000".equals(sql.getSQLState())))
                .build();
        // docs:end

        assertThat(copiesAfterAnUnknownOutcome(RetryConfig.ofDefaults())).isEqualTo(2);
        assertThat(copiesAfterAnUnknownOutcome(safe)).isOne();
    }

    /** The commit lands, and the server is out of reach until the driver has given up asking. */
    private static int copiesAfterAnUnknownOutcome(RetryConfig config) throws SQLException {
        try (var stage = new Stage(Engine.POSTGRESQL);
                Database db = Database.open(stage.url() + "&rideout.deadline=2s", stage.user, stage.password)) {
            Ordeal.createTables(stage);
            Future<?> outage = stage.before(RequestMatcher.commitOf("item"), stage.proxy::refuse);
            Fault lost = stage.proxy.dropReply(RequestMatcher.commitOf("item"), 1);
            var states = new ArrayList<String>();

            Throwable outcome = catchThrowable(() -> Retry.of("orders", config).executeCallable(() -> {
                try {
                    return Ordeal.purchase(db.dataSource(), 1);
                } catch (SQLException e) {
                    states.add(e.getSQLState());
                    stage.proxy.heal();
                    throw e;
                }
            }));

            assertThat(outage).isDone();
            assertThat(lost.fired()).isOne();
            assertThat(states).as("%s", outcome).startsWith("08007");
            return stage.column("SELECT id FROM purchase").size();
        }
    }

    @Test
    void oneDependencyStandsForRetryBreakerAndBulkhead() throws Exception {
        var tries = new AtomicInteger();
        Callable<String> rates = () -> {
            if (tries.incrementAndGet() < 4) {
                throw new ConnectException();
            }
            return "1.08";
        };

        // docs:begin resilience4j-dependency
        Dependency exchange = Dependency.of(
                "exchange", Policy.of(Map.of("max-attempts", "4", "deadline", "10s", "max-concurrent", "25")));
        String rate = exchange.callIdempotent(rates::call);
        // docs:end

        assertThat(rate).isEqualTo("1.08");
        assertThat(tries).hasValue(4);
    }
}
