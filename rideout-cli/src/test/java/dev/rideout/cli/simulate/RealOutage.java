package dev.rideout.cli.simulate;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rideout.CircuitState;
import dev.rideout.Event;
import dev.rideout.Policy;
import dev.rideout.jdbc.Database;
import dev.rideout.testkit.DatabaseServer;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/**
 * A drill that is paced by what the driver has seen: threads insert rows, and the server is killed and started again.
 * The drill command counts its outage from before the kill, which on a busy machine can take a second.
 */
final class RealOutage {
    static final int THREADS = 8;
    static final Duration REST = Duration.ofMillis(50);

    /**
     * @param away from the first refused connection until the server had started again
     * @param resume from then until the first write that succeeded
     * @param waited the backoff before all the probes together
     */
    record Measured(Duration away, Duration resume, long probes, Duration waited, long errors) {}

    private final List<Event> events = new CopyOnWriteArrayList<>();
    private final Map<Long, Instant> written = new ConcurrentHashMap<>();
    private final List<Long> unsettled = new CopyOnWriteArrayList<>();
    private final AtomicLong ids = new AtomicLong();
    private final AtomicLong errors = new AtomicLong();
    private volatile boolean stopping;

    private RealOutage() {}

    /** The server stays dead for {@code hold}, and until this many probes have failed. */
    static Measured of(DatabaseServer server, Policy policy, Duration hold, int failedProbes) throws Exception {
        try (Connection direct = server.connect();
                Statement statement = direct.createStatement()) {
            statement.execute("DROP TABLE IF EXISTS drilled; CREATE TABLE drilled (id bigint)");
        }
        var outage = new RealOutage();
        Measured measured = outage.run(server, policy, hold, failedProbes);
        outage.audit(server);
        return measured;
    }

    private Measured run(DatabaseServer server, Policy policy, Duration hold, int failedProbes) throws Exception {
        List<Thread> workers = new ArrayList<>();
        try (Database database = Database.builder(server.url().replaceFirst("jdbc:", "jdbc:rideout:"))
                .user(server.user().name())
                .password(server.user().password())
                .policy(policy)
                .listener(events::add)
                .poolSize(THREADS)
                .open()) {
            try {
                for (int i = 0; i < THREADS; i++) {
                    workers.add(new Thread(() -> work(database)));
                    workers.get(i).start();
                }
                until(() -> written.size() >= 5 * THREADS);
                server.kill();
                until(() -> all(Event.ProbeFailed.class).count() >= failedProbes);
                Instant lost = movedTo(CircuitState.RECONNECTING).orElseThrow();
                until(() -> Instant.now().isAfter(lost.plus(hold)));
                Instant starting = Instant.now();
                server.start();
                Instant back = Instant.now();
                until(() -> movedTo(CircuitState.RAMPING).isPresent()
                        && firstWriteAfter(starting).isPresent());
                List<Duration> waits = all(Event.ProbeStarted.class)
                        .map(Event.ProbeStarted::waited)
                        .toList();
                return new Measured(
                        Duration.between(lost, back),
                        Duration.between(back, firstWriteAfter(starting).orElseThrow()),
                        waits.size(),
                        waits.stream().reduce(Duration.ZERO, Duration::plus),
                        errors.get());
            } finally {
                stopping = true;
                until(() -> workers.stream().noneMatch(Thread::isAlive));
            }
        }
    }

    private void work(Database database) {
        while (!stopping) {
            long id = ids.incrementAndGet();
            try (Connection connection = database.dataSource().getConnection();
                    PreparedStatement insert = connection.prepareStatement("INSERT INTO drilled VALUES (?)")) {
                insert.setLong(1, id);
                insert.executeUpdate();
                written.put(id, Instant.now());
            } catch (SQLException e) {
                errors.incrementAndGet();
                if ("08007".equals(e.getSQLState())) {
                    unsettled.add(id);
                }
            }
            LockSupport.parkNanos(REST.toNanos());
        }
    }

    private void audit(DatabaseServer server) throws SQLException {
        List<Long> rows = new ArrayList<>();
        try (Connection direct = server.connect();
                Statement statement = direct.createStatement();
                ResultSet result = statement.executeQuery("SELECT id FROM drilled")) {
            while (result.next()) {
                rows.add(result.getLong(1));
            }
        }
        rows.removeAll(unsettled);
        assertThat(rows).containsExactlyInAnyOrderElementsOf(written.keySet());
    }

    private Optional<Instant> firstWriteAfter(Instant moment) {
        return written.values().stream().filter(moment::isBefore).min(Instant::compareTo);
    }

    private Optional<Instant> movedTo(CircuitState state) {
        return all(Event.StateChanged.class)
                .filter(change -> change.to() == state)
                .map(Event::at)
                .findFirst();
    }

    private <E extends Event> Stream<E> all(Class<E> type) {
        return events.stream().filter(type::isInstance).map(type::cast);
    }

    private static void until(Callable<Boolean> condition) {
        await().pollInterval(Duration.ofMillis(10))
                .atMost(Duration.ofMinutes(2))
                .until(condition);
    }
}
