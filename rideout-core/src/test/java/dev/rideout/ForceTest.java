package dev.rideout;

import static dev.rideout.CircuitState.CLOSED;
import static dev.rideout.CircuitState.OPEN;
import static dev.rideout.CircuitState.RAMPING;
import static dev.rideout.CircuitState.RECONNECTING;
import static dev.rideout.Event.Alert.Kind.CIRCUIT_OPENED;
import static dev.rideout.Event.Alert.Kind.RECOVERED;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rideout.CircuitHandle.Force;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.ConnectException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import org.junit.jupiter.api.Test;

/** An operator's orders, and the ways to reach a circuit to give them. */
class ForceTest {
    private final Bench bench = new Bench();
    private final AtomicBoolean up = new AtomicBoolean();
    private final AtomicInteger probes = new AtomicInteger();

    private String server() throws ConnectException {
        if (!up.get()) {
            throw new ConnectException();
        }
        return "ok";
    }

    private Dependency probed(String... settings) {
        return bench.builder("remote", settings)
                .probe(() -> {
                    probes.incrementAndGet();
                    server();
                })
                .build();
    }

    private void fail(Dependency remote, int calls) {
        for (int call = 0; call < calls; call++) {
            assertThatThrownBy(() -> remote.call(bench.failing(IOException::new)))
                    .isInstanceOf(IOException.class);
        }
    }

    @Test
    void forcedOpenHoldsWithNoAlertUntilItIsReleasedIntoARamp() {
        Dependency payments = bench.dependency();

        // docs:begin force
        payments.circuit().force(CircuitHandle.Force.OPEN);
        // docs:end
        bench.clock.advance(ofMinutes(10));
        assertThatThrownBy(() -> payments.call(() -> "ok")).isInstanceOf(CircuitOpenException.class);

        payments.circuit().force(Force.NONE);
        assertThat(payments.call(() -> "ok")).isEqualTo("ok");
        bench.clock.advance(ofSeconds(2));
        assertThat(bench.states()).containsExactly(OPEN, RAMPING, CLOSED);
        assertThat(bench.alerts()).isEmpty();
        assertThat(bench.events(Event.Forced.class))
                .extracting(Event.Forced::force)
                .containsExactly(Force.OPEN, Force.NONE);
    }

    @Test
    void forcingOpenFailsTheWaitersAndStopsTheProber() {
        Dependency remote = probed("open-after=1m");
        CompletableFuture<String> waiting = remote.callAsync(Bench.staged(this::server));
        bench.clock.advance(ofSeconds(2));
        assertThat(waiting).isNotDone();

        remote.circuit().force(Force.OPEN);
        int before = probes.get();
        up.set(true);
        bench.clock.advance(ofMinutes(1));

        assertThat(waiting).isCompletedExceptionally();
        assertThat(probes).hasValue(before);
        assertThat(remote.state()).isEqualTo(OPEN);
    }

    @Test
    void aCircuitThatOpenedByItselfStaysOpenOnceForcedAndAnnouncesItsRecoveryOnce() {
        Dependency remote = bench.dependency();
        fail(remote, 5);

        remote.circuit().force(Force.OPEN);
        bench.clock.advance(ofMinutes(1));
        assertThat(bench.states()).containsExactly(OPEN);

        remote.circuit().force(Force.NONE);
        bench.clock.advance(ofSeconds(2));
        assertThat(bench.alerts()).containsExactly(CIRCUIT_OPENED, RECOVERED);
    }

    @Test
    void theTimeHeldOpenDoesNotCountTowardsOpeningAfterTheRelease() {
        Dependency remote = probed("open-after=30s", "deadline=1m");
        remote.circuit().force(Force.OPEN);
        bench.clock.advance(ofMinutes(10));

        remote.circuit().force(Force.NONE);
        CompletableFuture<String> waiting = remote.callAsync(Bench.staged(this::server));
        bench.clock.advance(ofSeconds(10));
        up.set(true);
        bench.clock.advance(ofSeconds(1));

        assertThat(probes).hasValueGreaterThan(5);
        assertThat(waiting).isCompletedWithValue("ok");
        assertThat(bench.alerts()).isEmpty();
    }

    @Test
    void forcedClosedLetsEveryCallTryUntilItIsReleased() {
        Dependency remote = bench.dependency();
        fail(remote, 5);

        remote.circuit().force(Force.CLOSED);
        fail(remote, 100);
        assertThat(remote.state()).isEqualTo(CLOSED);
        assertThat(remote.circuit().failed()).isEqualTo(105);

        remote.circuit().force(Force.NONE);
        fail(remote, 1);
        assertThat(remote.state()).isEqualTo(OPEN);
    }

    @Test
    void forcedClosedStillKeepsCallersBehindTheProber() {
        Dependency remote = probed("deadline=5m");
        remote.circuit().force(Force.CLOSED);
        CompletableFuture<String> waiting = remote.callAsync(Bench.staged(this::server));

        bench.clock.advance(ofMinutes(2));
        assertThat(bench.states()).containsExactly(RECONNECTING);

        up.set(true);
        bench.clock.advance(ofSeconds(1));
        assertThat(waiting).isCompletedWithValue("ok");
        assertThat(remote.circuit().succeeded()).isEqualTo(1);
        assertThat(remote.circuit().failed()).isEqualTo(1);
    }

    @Test
    void noOrderRevivesAClosedDependencyAndItDropsOutOfTheList() {
        Circuits circuits = new Circuits();
        Dependency remote = bench.builder("remote").listener(circuits).build();
        assertThat(circuits.named("remote")).containsExactly(remote.circuit());

        remote.close();
        remote.circuit().force(Force.CLOSED);

        assertThat(remote.state()).isEqualTo(OPEN);
        assertThat(circuits.all()).isEmpty();
    }

    @Test
    void jmxForcesEachOfTwoCircuitsWithOneAwkwardNameAndForgetsThemOnClose() throws Exception {
        MBeanServer jmx = ManagementFactory.getPlatformMBeanServer();
        String awkward = "a,b=\"c\":*";
        ObjectName first = new ObjectName("dev.rideout:type=Circuit,name=" + ObjectName.quote(awkward));
        ObjectName second = new ObjectName(first + ",copy=2");

        try (Dependency one = bench.builder(awkward).listener(new JmxCircuits()).build();
                Dependency other =
                        bench.builder(awkward).listener(new JmxCircuits()).build()) {
            jmx.invoke(second, "forceOpen", null, null);

            assertThat(one.state()).isEqualTo(CLOSED);
            assertThat(other.state()).isEqualTo(OPEN);
            assertThat(jmx.getAttribute(second, "Forced")).isEqualTo("open");
        }
        assertThat(jmx.isRegistered(first) || jmx.isRegistered(second)).isFalse();
    }
}
