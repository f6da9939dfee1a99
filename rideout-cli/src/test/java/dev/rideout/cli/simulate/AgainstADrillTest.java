package dev.rideout.cli.simulate;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Policy;
import dev.rideout.cli.simulate.RealOutage.Measured;
import dev.rideout.simulator.Candidate;
import dev.rideout.simulator.Outcome;
import dev.rideout.simulator.Scenario;
import dev.rideout.testkit.PostgresServer;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/**
 * A real PostgreSQL is killed under the real driver, and the simulator is told the outage's length. A busy machine
 * makes real things late and never early, so every bound here is one that lateness can't break.
 */
class AgainstADrillTest {
    private static PostgresServer server;

    @BeforeAll
    static void launch() {
        server = PostgresServer.launch();
    }

    @AfterAll
    static void close() {
        server.close();
    }

    @Test
    void withASlowPresetTheSameProbeFindsTheServerAndNoCallFails() throws Exception {
        Policy classic = Policy.of(Map.of("preset", "classic"));
        Measured real = RealOutage.of(server, classic, ofMillis(1200), 1);
        Outcome predicted = predict("classic", classic, real);

        assertThat(real.errors()).isEqualTo(predicted.errors()).isZero();
        assertThat(real.probes())
                .isBetween(2L, simulate(classic, real.away().plusMillis(50)).probes());
        // Had no real probe been late, the last would have come after just these waits.
        Outcome punctual = simulate(classic, real.waited().minusMillis(100));
        assertThat(punctual.probes()).isEqualTo(real.probes());
        assertThat(punctual.resume()).isBetween(ofMillis(100), ofMillis(200));
        assertThat(real.away().plus(real.resume())).isGreaterThan(real.waited().minusMillis(10));
    }

    @Test
    void withTheDefaultsAboutAsManyProbesAreMadeAndNoCallFails() throws Exception {
        Measured real = RealOutage.of(server, Policy.defaults(), ofSeconds(2), 6);
        Outcome predicted = predict("defaults", Policy.defaults(), real);

        assertThat(real.errors()).isEqualTo(predicted.errors()).isZero();
        // Equal jitter at most halves a wait, and each side draws its own.
        long punctual = simulate(Policy.defaults(), real.waited()).probes();
        assertThat(real.probes()).isBetween(punctual * 2 / 3 - 1, punctual * 3 / 2 + 1);
    }

    @Test
    void whereTheSimulatedCircuitOpensTheRealOneFailsCallsToo() throws Exception {
        Policy impatient = Policy.of(Map.of(
                "reconnect.backoff",
                "300ms",
                "reconnect.jitter",
                "none",
                "open-after-failures",
                "3",
                "open-after",
                "0s"));
        Measured real = RealOutage.of(server, impatient, ofSeconds(2), 5);
        Outcome predicted = predict("impatient", impatient, real);

        assertThat(predicted.errorsByCause()).containsKey("circuit_open");
        assertThat(real.errors()).isPositive();
        Outcome asLong = simulate(impatient, real.away().plus(real.resume()));
        assertThat(real.errors()).isLessThan(asLong.errors() * 3 / 2);
        assertThat(real.probes()).isLessThanOrEqualTo(asLong.probes());
    }

    /** Prints both sides, for the manual. */
    private static Outcome predict(String name, Policy policy, Measured real) {
        Outcome predicted = simulate(policy, real.away());
        System.out.printf(
                Locale.ROOT,
                "%s, away for %d ms, predicted / measured: probes %d / %d, resume %d / %d ms, errors %d / %d%n",
                name,
                real.away().toMillis(),
                predicted.probes(),
                real.probes(),
                predicted.resume().toMillis(),
                real.resume().toMillis(),
                predicted.errors(),
                real.errors());
        return predicted;
    }

    private static Outcome simulate(Policy policy, Duration outage) {
        return Scenario.of(Map.of(
                        "clients", "1",
                        "threads", Integer.toString(RealOutage.THREADS),
                        "rate", Long.toString(RealOutage.THREADS * 1000 / RealOutage.REST.toMillis()),
                        "capacity", "5000",
                        "warm-up", "0s",
                        "outage-at", "1s",
                        "outage", outage.toMillis() + "ms"))
                .run(Candidate.of("drilled", policy));
    }
}
