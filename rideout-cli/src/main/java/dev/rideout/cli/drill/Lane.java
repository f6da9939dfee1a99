package dev.rideout.cli.drill;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.pool.HikariPool;
import dev.rideout.CircuitHandle;
import dev.rideout.CircuitState;
import dev.rideout.cli.command.Login;
import dev.rideout.cli.command.UsageException;
import dev.rideout.jdbc.RideoutConnection;
import dev.rideout.testkit.FaultProxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.Callable;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** One contender's application for one round: its threads, its pool, its proxies and its tables. */
final class Lane implements AutoCloseable {
    /** HikariCP's default, which the drill leaves alone. */
    static final int POOL_SIZE = 10;

    private static final int WARM_UP_OPERATIONS_PER_THREAD = 5;

    private final Contender contender;
    private final Bank bank;
    private final List<FaultProxy> proxies;
    private final HikariDataSource pool;
    private final UnaryOperator<Callable<Boolean>> wrapper;
    private final Trace trace;
    private final Tally tally = new Tally();
    private final List<Thread> workers = new ArrayList<>();
    private volatile boolean stopping;
    private @Nullable CircuitHandle circuit;

    Lane(Contender contender, Bank bank, Target target, Map<String, String> settings, Trace trace) {
        this.contender = contender;
        this.trace = trace;
        this.bank = bank;
        wrapper = contender.wrapper();
        proxies = target.newProxies();
        try {
            pool = openPool(contender, target.through(proxies), settings);
        } catch (HikariPool.PoolInitializationException e) {
            proxies.forEach(FaultProxy::close);
            throw new UsageException("Cannot open the pool for " + contender.title(), e);
        }
    }

    private static HikariDataSource openPool(Contender contender, Login login, Map<String, String> settings) {
        Properties properties = login.properties(Dialect.workloadSettings(login.vendor()));
        var config = new HikariConfig();
        if (contender == Contender.RIDEOUT) {
            config.setJdbcUrl(login.url().replaceFirst("jdbc:", "jdbc:rideout:"));
            settings.forEach((key, value) -> properties.setProperty("rideout." + key, value));
        } else {
            config.setJdbcUrl(login.url());
            Dialect.helpEviction(login.vendor(), config);
        }
        config.setDataSourceProperties(properties);
        return new HikariDataSource(config);
    }

    /** Lets the trace hear Rideout's events. */
    void listen() throws SQLException {
        if (contender == Contender.RIDEOUT) {
            try (Connection connection = pool.getConnection()) {
                RideoutConnection rideout = connection.unwrap(RideoutConnection.class);
                rideout.addListener(trace);
                circuit = rideout.circuit();
            }
        }
    }

    /** Whether a circuit that is listened to has yet to close. */
    boolean isRecovering() {
        return circuit != null && circuit.state() != CircuitState.CLOSED;
    }

    void start(int threads) {
        for (int i = 0; i < threads; i++) {
            var worker = new Thread(this::work, "drill-" + contender.key() + "-" + i);
            worker.setDaemon(true);
            workers.add(worker);
            worker.start();
        }
    }

    private void work() {
        while (!stopping) {
            Operation operation = tally.start();
            long began = System.nanoTime();
            try {
                tally.succeeded(
                        operation, wrapper.apply(() -> perform(operation)).call(), began);
                trace.answered(contender, true, began);
            } catch (Exception e) {
                tally.failed(operation, e, began);
                trace.answered(contender, false, began);
            }
            // Without a pause the contenders would fight for the processors, and the figures would measure that.
            LockSupport.parkNanos(
                    TimeUnit.MILLISECONDS.toNanos(ThreadLocalRandom.current().nextInt(30, 90)));
        }
    }

    private boolean perform(Operation operation) throws Exception {
        try (Connection connection = pool.getConnection()) {
            return bank.perform(operation, connection);
        }
    }

    /** Whether the pool is full and work flows, as in a service that has been up for a while. */
    boolean isWarm() {
        return pool.getHikariPoolMXBean().getTotalConnections() >= POOL_SIZE
                && tally.successes() >= WARM_UP_OPERATIONS_PER_THREAD * workers.size();
    }

    /** Starts no further operation. Those under way go on. */
    void stop() {
        stopping = true;
    }

    boolean hasStopped() {
        return workers.stream().noneMatch(Thread::isAlive);
    }

    Contender contender() {
        return contender;
    }

    Bank bank() {
        return bank;
    }

    /** The one before the primary. */
    FaultProxy proxy() {
        return proxies.get(0);
    }

    int connectionAttempts() {
        return proxies.stream().mapToInt(FaultProxy::accepted).sum();
    }

    Tally tally() {
        return tally;
    }

    /** Afterwards nothing of this lane reaches the database, even if one of its threads is stuck. */
    @Override
    public void close() {
        stop();
        if (!hasStopped()) {
            proxies.forEach(FaultProxy::close);
            workers.forEach(Thread::interrupt);
        }
        try {
            pool.close();
        } finally {
            proxies.forEach(FaultProxy::close);
        }
    }
}
