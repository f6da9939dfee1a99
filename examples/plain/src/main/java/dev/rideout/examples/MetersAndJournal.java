package dev.rideout.examples;

import dev.rideout.CircuitState;
import dev.rideout.Dependency;
import dev.rideout.Event;
import dev.rideout.Policy;
import dev.rideout.micrometer.RideoutMeters;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.net.ConnectException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;

/** What an outage leaves for whoever is on call: events, meters, and a journal that {@code rideout report} reads. */
public final class MetersAndJournal {
    private MetersAndJournal() {}

    public static void main(String[] args) throws IOException, InterruptedException {
        Path journal = Files.createTempFile("rideout-", ".jsonl");
        MeterRegistry registry = new SimpleMeterRegistry();
        CountDownLatch recovered = new CountDownLatch(1);

        // The server is down until the third probe.
        AtomicInteger probes = new AtomicInteger();
        try (Dependency search = Dependency.builder(
                        "search", Policy.of(Map.of("journal", journal.toString(), "open-after", "30s")))
                .probe(() -> answer(probes.incrementAndGet() >= 3))
                .listener(RideoutMeters.of(registry))
                .listener(event -> {
                    if (event instanceof Event.StateChanged change) {
                        System.out.println("Event: " + change.from() + " to " + change.to());
                        if (change.to() == CircuitState.CLOSED) {
                            recovered.countDown();
                        }
                    }
                })
                .build()) {
            // The caller waits while one prober backs off, and sees no error.
            search.callIdempotent(() -> answer(probes.get() >= 3));
            recovered.await();

            for (String name : List.of("rideout.retries", "rideout.probes.failed")) {
                double count = registry.find(name).functionCounters().stream()
                        .mapToDouble(FunctionCounter::count)
                        .sum();
                System.out.println("Meter: " + name + " " + count);
            }
            // No caller waits for the journal, which has a thread of its own.
            while (!Files.readString(journal).contains("\"to\":\"closed\"")) {
                Thread.sleep(20);
            }
        }
        System.out.println("Now try: ./rideout report " + journal);
    }

    private static String answer(boolean up) throws ConnectException {
        if (!up) {
            throw new ConnectException();
        }
        return "3 results";
    }
}
