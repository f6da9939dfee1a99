package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.eventually;
import static dev.rideout.jdbc.outage.Sql.stateOf;
import static dev.rideout.jdbc.outage.Sql.write;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Dependency;
import dev.rideout.Event;
import dev.rideout.Policy;
import dev.rideout.jdbc.RideoutConnection;
import dev.rideout.testkit.Fault;
import dev.rideout.testkit.RequestMatcher;
import java.net.ConnectException;
import java.sql.Connection;
import java.sql.DriverManager;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** However many callers wait, one prober tries the server. From Java 21 on they are 10,000 virtual threads. */
class ProberTest extends OutageTest {
    private static final boolean VIRTUAL = Runtime.version().feature() >= 21;
    private static final int CROWD = VIRTUAL ? 10_000 : 200;
    private static final String QUICK_PROBES = "50ms";

    @Override
    Vendor vendor() {
        return Vendors.POSTGRESQL;
    }

    @Test
    void aCrowdOfConnectionsMakesNoAttemptBesideTheProbers() throws Exception {
        useFreshDatabase();
        String url = url("rideout.deadline=2m", "rideout.open-after=2m", "rideout.reconnect.max-delay=" + QUICK_PROBES);
        Connection first = open(url);
        listenTo(first);
        var circuit = first.unwrap(RideoutConnection.class).circuit();
        beginOutage();
        int before = proxy.accepted();
        ExecutorService threads = threads();
        Future<String> firstCall = threads.submit(() -> stateOf(() -> write(first, 0)));
        awaitEvent(Event.ProbeFailed.class);

        List<Connection> crowd = new ArrayList<>();
        for (int i = 1; i < CROWD; i++) {
            Connection connection = DriverManager.getConnection(url, account.name(), account.password());
            crowd.add(connection);
            var unused = threads.submit(() -> Sql.number(connection, "SELECT 1"));
        }
        eventually(() -> circuit.waiting() == CROWD);
        int probes = eventsOf(Event.ProbeFailed.class).size();
        eventually(() -> eventsOf(Event.ProbeFailed.class).size() >= probes + 3);
        // The server has no room for a connection each.
        for (Connection connection : crowd) {
            connection.close();
        }
        proxy.heal();
        assertThat(firstCall.get()).isEqualTo(NO_ERROR);
        awaitEvent(Event.Reconnected.class);
        // One attempt found the outage, and one more is made if the prober's connection wasn't taken in time.
        int probed = eventsOf(Event.ProbeStarted.class).size();
        assertThat(proxy.accepted() - before).isBetween(probed + 1, probed + 2);
        assertThat(ledger()).containsExactly(0L);
    }

    @Test
    void aCrowdOfBlockingCallsMakesNoAttemptBesideTheProbers() throws Exception {
        AtomicBoolean up = new AtomicBoolean();
        AtomicInteger attempts = new AtomicInteger();
        AtomicInteger probes = new AtomicInteger();
        Policy policy = Policy.of(Map.of("deadline", "2m", "open-after", "2m", "reconnect.max-delay", QUICK_PROBES));
        Dependency remote = closeLater(Dependency.builder(uniqueName("remote"), policy)
                .probe(() -> reach(up, probes))
                .build());
        ExecutorService threads = threads();
        List<Future<Integer>> calls = new ArrayList<>();
        calls.add(threads.submit(() -> remote.call(() -> reach(up, attempts))));
        eventually(() -> probes.get() > 0);

        while (calls.size() < CROWD) {
            calls.add(threads.submit(() -> remote.call(() -> reach(up, attempts))));
        }
        eventually(() -> remote.circuit().waiting() == CROWD);
        int before = probes.get();
        eventually(() -> probes.get() >= before + 3);
        assertThat(attempts).hasValue(1);
        up.set(true);

        for (Future<Integer> call : calls) {
            call.get();
        }
        assertThat(attempts).hasValue(CROWD + 1);
    }

    @Test
    void oneResetDuringALoginIsNoOutage() throws Exception {
        Connection connection = connect();
        listenTo(connection);
        loseConnections();
        Fault cut = proxy.dropReply(RequestMatcher.running("pg_postmaster_start_time"), 1);

        write(connection, 1);

        awaitEvent(Event.Reconnected.class);
        assertThat(cut.fired()).isOne();
        assertThat(eventsOf(Event.StateChanged.class)).isEmpty();
        assertThat(ledger()).containsExactly(1L);
    }

    private static int reach(AtomicBoolean up, AtomicInteger count) throws ConnectException {
        int number = count.incrementAndGet();
        if (!up.get()) {
            throw new ConnectException();
        }
        return number;
    }

    private ExecutorService threads() throws ReflectiveOperationException {
        ExecutorService threads = VIRTUAL
                ? (ExecutorService) Executors.class
                        .getMethod("newVirtualThreadPerTaskExecutor")
                        .invoke(null)
                : Executors.newCachedThreadPool();
        closeLater(threads::shutdownNow);
        return threads;
    }
}
