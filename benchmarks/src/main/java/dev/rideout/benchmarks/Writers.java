package dev.rideout.benchmarks;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import dev.rideout.testkit.DatabaseServer;
import io.github.resilience4j.circuitbreaker.CircuitBreaker;
import io.github.resilience4j.circuitbreaker.CircuitBreakerConfig;
import io.github.resilience4j.retry.Retry;
import io.github.resilience4j.retry.RetryConfig;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.UnaryOperator;

/** One small service: a pool and a few threads that write to a table of its own, which has no key to stop a repeat. */
final class Writers implements AutoCloseable {
    private static final int THREADS = 4;
    private static final Duration LONGEST_PAUSE = Duration.ofMillis(200);

    enum Kind {
        RIDEOUT("Rideout"),
        HIKARI("HikariCP"),
        RESILIENCE4J("HikariCP and Resilience4j");

        private final String label;

        Kind(String label) {
            this.label = label;
        }

        @Override
        public String toString() {
            return label;
        }
    }

    /** What the callers were told, against the data. */
    record Audit(long writes, long errors, long lost, long doubled) {
        Audit plus(Audit other) {
            return new Audit(writes + other.writes, errors + other.errors, lost + other.lost, doubled + other.doubled);
        }
    }

    final Kind kind;
    private final DatabaseServer server;
    private final String table;
    private final HikariDataSource pool;
    private final UnaryOperator<Callable<Long>> decorator;
    private final List<Thread> threads = new ArrayList<>();
    private final AtomicLong ops = new AtomicLong();
    private final Set<Long> acknowledged = ConcurrentHashMap.newKeySet();
    private volatile CompletableFuture<Long> nextSuccess = new CompletableFuture<>();
    private volatile boolean stopped;

    Writers(Kind kind, DatabaseServer server, String table) throws SQLException {
        this.kind = kind;
        this.server = server;
        this.table = table;
        try (Connection connection = server.connect();
                Statement statement = connection.createStatement()) {
            statement.execute("CREATE TABLE " + table + " (op BIGINT)");
        }
        // The vendors ignore the parameter. A URL of its own gives each service its own circuit and prober.
        String url = server.url() + (server.url().contains("?") ? "&" : "?") + "benchmarkLane=" + table;
        HikariConfig config = new HikariConfig();
        config.setJdbcUrl(kind == Kind.RIDEOUT ? url.replaceFirst("jdbc:", "jdbc:rideout:") : url);
        config.setUsername(server.user().name());
        config.setPassword(server.user().password());
        config.setMaximumPoolSize(THREADS);
        config.setAutoCommit(false);
        pool = new HikariDataSource(config);
        decorator = kind == Kind.RESILIENCE4J ? resilience4j(table) : UnaryOperator.identity();
        for (int i = 0; i < THREADS; i++) {
            Thread thread = new Thread(this::work);
            thread.setDaemon(true);
            threads.add(thread);
        }
        threads.forEach(Thread::start);
    }

    /** Tuned to resume early: by default its circuit stays open for a minute. */
    private static UnaryOperator<Callable<Long>> resilience4j(String name) {
        CircuitBreaker breaker = CircuitBreaker.of(
                name,
                CircuitBreakerConfig.custom()
                        .waitDurationInOpenState(Duration.ofMillis(500))
                        .build());
        Retry retry = Retry.of(
                name,
                RetryConfig.custom()
                        .maxAttempts(300)
                        .waitDuration(Duration.ofMillis(100))
                        .build());
        return call -> Retry.decorateCallable(retry, breaker.decorateCallable(call));
    }

    /** The {@code nanoTime} of the first write that succeeds from now on. */
    CompletableFuture<Long> nextSuccess() {
        CompletableFuture<Long> next = new CompletableFuture<>();
        nextSuccess = next;
        return next;
    }

    private void work() {
        while (!stopped) {
            long op = ops.incrementAndGet();
            try {
                nextSuccess.complete(decorator.apply(() -> write(op)).call());
                acknowledged.add(op);
            } catch (Exception e) {
                // The audit counts what was never acknowledged.
            }
            LockSupport.parkNanos(ThreadLocalRandom.current().nextLong(LONGEST_PAUSE.toNanos()));
        }
    }

    private long write(long op) throws SQLException {
        try (Connection connection = pool.getConnection();
                PreparedStatement insert = connection.prepareStatement("INSERT INTO " + table + " VALUES (?)")) {
            insert.setLong(1, op);
            insert.executeUpdate();
            connection.commit();
        }
        return System.nanoTime();
    }

    /** Stops writing. */
    Audit audit() throws SQLException, InterruptedException {
        stopped = true;
        for (Thread thread : threads) {
            thread.join();
        }
        Set<Long> stored = new HashSet<>();
        long doubled = 0;
        try (Connection connection = server.connect();
                Statement statement = connection.createStatement();
                ResultSet rows = statement.executeQuery("SELECT op FROM " + table)) {
            while (rows.next()) {
                doubled += stored.add(rows.getLong(1)) ? 0 : 1;
            }
        }
        long lost = acknowledged.stream().filter(op -> !stored.contains(op)).count();
        return new Audit(acknowledged.size(), ops.get() - acknowledged.size(), lost, doubled);
    }

    @Override
    public void close() {
        stopped = true;
        pool.close();
    }
}
