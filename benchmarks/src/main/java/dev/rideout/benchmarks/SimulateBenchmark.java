package dev.rideout.benchmarks;

import dev.rideout.simulator.Candidate;
import dev.rideout.simulator.Outcome;
import dev.rideout.simulator.Scenario;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** How long ten minutes of 10,000 clients take to simulate. The first run has a cold JVM, as the command has. */
public final class SimulateBenchmark {
    private static final int ROUNDS = 3;

    private SimulateBenchmark() {}

    public static void main(String[] arguments) {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        System.out.println("10,000 clients, a call a second each, 10 minutes with an outage of 20 s, the defaults");
        for (String kind : List.of("database", "http")) {
            Scenario scenario = Scenario.of(Map.of("for", kind, "clients", "10000", "rate", "1", "duration", "10m"));
            for (int round = 1; round <= ROUNDS; round++) {
                long began = System.nanoTime();
                long cpu = threads.getCurrentThreadCpuTime();
                Outcome outcome = scenario.run(Candidate.named("defaults"));
                System.out.printf(
                        Locale.ROOT,
                        "%-8s run %d: %.1f s (%.1f s of its thread's CPU time) for %,d calls and %,d probes%n",
                        kind,
                        round,
                        (System.nanoTime() - began) / 1e9,
                        (threads.getCurrentThreadCpuTime() - cpu) / 1e9,
                        outcome.calls(),
                        outcome.probes());
            }
        }
    }
}
