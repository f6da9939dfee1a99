package dev.rideout.simulator;

import dev.rideout.Backoff;
import dev.rideout.Policy;
import dev.rideout.spi.Settings;
import dev.rideout.testkit.clock.VirtualClock;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;

/**
 * The model of the AWS article "Exponential Backoff and Jitter". Clients start together, and each must update one row
 * once: it reads the row's version, then writes if the version is still the same, and otherwise backs off and starts
 * again. Each hop over the network takes 10 ms, with a standard deviation of 2 ms.
 *
 * <pre>{@code
 * Contention.Result result = Contention.of(Map.of("clients", "100")).run(Contention.named("full-jitter"));
 * }</pre>
 */
public final class Contention {
    /** Every key, in the order of {@link #settings}. */
    public static final List<String> KEYS = List.of("clients", "runs", "seed");

    /** The built-in policies, all from 5 ms to a cap of 2 s. */
    public static final List<String> CANDIDATES =
            List.of("no-backoff", "no-jitter", "equal-jitter", "full-jitter", "decorrelated-jitter");

    private static final double HOP_NANOS = 10e6;
    private static final double HOP_DEVIATION = 2e6;
    /** Without backoff, a run's writes grow with the square of its clients. */
    private static final long MOST_WORK = 20_000_000;

    private final int clients;
    private final int runs;
    private final long seed;

    /**
     * The means over all runs.
     *
     * @param candidate the policy
     * @param calls the writes attempted, by all clients together
     * @param time until the last client heard that its write had succeeded
     */
    public record Result(Candidate candidate, double calls, Duration time) {}

    private Contention(Map<String, String> given) {
        Map<String, String> settings = new LinkedHashMap<>();
        given.forEach((key, text) -> settings.put(key, read(key, text)));
        clients = Integer.parseInt(settings.getOrDefault("clients", "100"));
        runs = Integer.parseInt(settings.getOrDefault("runs", Long.toString(Math.min(100, mostRuns(clients)))));
        seed = Long.parseLong(settings.getOrDefault("seed", "1"));
        if (runs > mostRuns(clients)) {
            throw new IllegalArgumentException(
                    "With " + clients + " clients, runs can be at most " + mostRuns(clients));
        }
    }

    /**
     * The model with these settings, and the defaults for the rest.
     *
     * @throws IllegalArgumentException for an unknown key, a bad value, or too much work
     */
    public static Contention of(Map<String, String> settings) {
        return new Contention(settings);
    }

    /**
     * Checks one setting, and returns its value as {@link #settings} spells it.
     *
     * @throws IllegalArgumentException naming the key
     */
    public static String read(String key, String text) {
        return switch (key) {
            case "clients", "runs" -> Numbers.whole(key, text.strip(), 1, 1000);
            case "seed" -> Numbers.whole(key, text.strip(), 0, Long.MAX_VALUE);
            default -> throw Settings.unknown(key, KEYS);
        };
    }

    /** One of {@link #CANDIDATES}. */
    public static Candidate named(String name) {
        if (!CANDIDATES.contains(name)) {
            throw Settings.invalid("compare", name, "one of " + String.join(", ", CANDIDATES));
        }
        Map<String, String> own = switch (name) {
            case "no-backoff" -> Map.of("backoff", "immediate", "jitter", "none");
            case "no-jitter" -> Map.of("jitter", "none");
            default -> Map.of("jitter", name.replace("-jitter", ""));
        };
        return Candidate.of(
                name,
                Policy.of(Map.of("initial-delay", "5ms", "max-delay", "2s")).with(own));
    }

    /** Every key with the value in force. */
    public Map<String, String> settings() {
        Map<String, String> settings = new LinkedHashMap<>();
        settings.put("clients", Integer.toString(clients));
        settings.put("runs", Integer.toString(runs));
        settings.put("seed", Long.toString(seed));
        return settings;
    }

    /**
     * Runs the model with a policy's {@link Policy#retry} schedule. Nothing else of it counts: no client gives up.
     *
     * @throws IllegalArgumentException if the policy's waits can be longer than an hour
     */
    public Result run(Candidate candidate) {
        Backoff backoff = candidate.policy().retry();
        if (backoff.maxDelay().compareTo(Duration.ofHours(1)) > 0) {
            throw new IllegalArgumentException("Under contention max-delay can be at most 1h, but " + candidate.name()
                    + " has " + Settings.text(backoff.maxDelay()));
        }
        var random = new SplittableRandom(seed);
        long writes = 0;
        Duration time = Duration.ZERO;
        for (int run = 0; run < runs; run++) {
            var row = new Row(backoff, random);
            for (int client = 0; client < clients; client++) {
                row.update(1, Duration.ZERO);
            }
            while (row.clock.pending() > 0) {
                row.clock.advance(Duration.ofHours(1));
            }
            writes += row.writes;
            time = time.plus(row.lastSuccess);
        }
        return new Result(candidate, (double) writes / runs, time.dividedBy(runs));
    }

    private static long mostRuns(int clients) {
        return MOST_WORK / ((long) clients * clients);
    }

    private static final class Row {
        final VirtualClock clock = new VirtualClock();
        private final Backoff backoff;
        private final SplittableRandom random;
        private int version;
        long writes;
        Duration lastSuccess = Duration.ZERO;

        Row(Backoff backoff, SplittableRandom random) {
            this.backoff = backoff;
            this.random = random;
        }

        void update(int attempt, Duration lastWait) {
            hop(() -> {
                int read = version;
                hop(() -> hop(() -> write(read, attempt, lastWait)));
            });
        }

        private void write(int read, int attempt, Duration lastWait) {
            writes++;
            if (read == version) {
                version++;
                hop(() -> lastSuccess = clock.elapsed());
                return;
            }
            hop(() -> {
                Duration wait = backoff.next(attempt, lastWait, random);
                clock.schedule(wait, () -> update(attempt + 1, wait));
            });
        }

        private void hop(Runnable arrival) {
            clock.schedule(Duration.ofNanos(Math.round(random.nextGaussian(HOP_NANOS, HOP_DEVIATION))), arrival);
        }
    }
}
