package dev.rideout.outbox;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.CircuitState;
import dev.rideout.Event;
import dev.rideout.testkit.FaultProxy;
import java.net.ConnectException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

/** What a relay does while it can do nothing. */
class QuietTest extends OutboxFixture {
    @Override
    Vendor vendor() {
        return Vendor.POSTGRESQL;
    }

    @Test
    void anIdleRelayMakesOneReadForAllItsDestinations() throws Exception {
        FaultProxy proxy = proxy();
        List<String> statements = new CopyOnWriteArrayList<>();
        proxy.dropRequest(request -> statements.addAll(request.sql()) && statements.isEmpty(), 1);
        Arrivals arrivals = new Arrivals();
        Outbox watched = Outbox.builder(plain(server.url(proxy))).schema(schema).open();
        closeLater(relay(watched, Subscription.handler("a", arrivals), Subscription.handler("b", arrivals))
                .start());
        add("a1");
        arrivals.awaitSize(2);
        eventually(() -> count("outbox_claim") == 0);
        statements.clear();

        eventually(() -> statements.size() >= 30);

        assertThat(List.copyOf(statements).subList(10, 30))
                .filteredOn(sql -> sql.contains(schema))
                .isNotEmpty()
                .allMatch(sql -> sql.startsWith("SELECT last_pos, "));
    }

    @Test
    void aDestinationThatStaysDownGetsAFewTrialsForEachWaitAndRaisesOneAlert() throws Exception {
        Arrivals trials = new Arrivals();
        add(Arrivals.numbered(0, 1000, 500));
        start(Subscription.handler("d", delivery -> {
            trials.handle(delivery);
            throw new ConnectException();
        }));

        eventually(() -> rounds() >= 8);

        int tried = trials.size();
        // The first sixteen were sent before anything was known. The events may be a few rounds behind.
        assertThat(tried).isLessThan(100);
        assertThat(eventsOf(Event.Alert.class))
                .extracting(Event.Alert::kind)
                .containsExactly(Event.Alert.Kind.CIRCUIT_OPENED);
        assertThat(outbox.status().of("d").messages()).isEqualTo(1000);
    }

    @Test
    void aRelayThatCannotReachItsDestinationLeavesItToOneThatCan() throws Exception {
        Arrivals trials = new Arrivals();
        Arrivals arrivals = new Arrivals();
        add(Arrivals.numbered(0, 200, 100));
        closeLater(relay(outbox, Subscription.handler("d", delivery -> {
                    trials.handle(delivery);
                    throw new ConnectException();
                }))
                .lease(Duration.ofMillis(400))
                .start());
        trials.awaitSize(1);

        start(Subscription.handler("d", arrivals));

        awaitDrained("d");
        arrivals.assertCompleteAndOrdered(200, 100);
    }

    private long rounds() {
        return eventsOf(Event.StateChanged.class).stream()
                .filter(change -> change.to() == CircuitState.RAMPING)
                .count();
    }
}
