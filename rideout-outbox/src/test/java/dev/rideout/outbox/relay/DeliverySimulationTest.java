package dev.rideout.outbox.relay;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** {@code -Dseed} gives the first seed, and {@code -Dfaults} how long to go on. A failure names the seed that repeats it. */
class DeliverySimulationTest {
    @Test
    void everyPromiseHoldsThroughStormsOfFaults() {
        long wanted = Long.getLong("faults", 10_000);
        long faults = 0;
        long messages = 0;
        long parked = 0;
        long takeovers = 0;
        long setAside = 0;
        for (long seed = Long.getLong("seed", 1); faults < wanted; seed++) {
            DeliverySimulation.Summary run = new DeliverySimulation(seed).run();
            faults += run.faults();
            messages += run.messages();
            parked += run.parked();
            takeovers += run.takeovers();
            setAside += run.setAside();
        }

        System.out.printf(
                "%d faults, %d messages, %d parked, %d claims lost, %d topics set aside%n",
                faults, messages, parked, takeovers, setAside);
        assertThat(parked).isPositive();
        assertThat(takeovers).isPositive();
    }

    @Test
    void aSeedRepeatsItsRunExactly() {
        assertThat(new DeliverySimulation(7).run())
                .isEqualTo(new DeliverySimulation(7).run())
                .isNotEqualTo(new DeliverySimulation(8).run());
    }
}
