package dev.rideout.simulator;

import dev.rideout.simulator.fleet.Server;
import dev.rideout.spi.Settings;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * A fleet of clients, and a server with a capacity, an outage and a warm-up. Its keys are those of {@code rideout
 * simulate}.
 *
 * <pre>{@code
 * Scenario scenario = Scenario.of(Map.of("clients", "500", "outage", "45s"));
 * Outcome outcome = scenario.run(Candidate.named("defaults"));
 * }</pre>
 */
public final class Scenario {
    /** Every key, in the order of {@link #settings}. */
    public static final List<String> KEYS = List.of(
            "for",
            "clients",
            "rate",
            "threads",
            "timeout",
            "capacity",
            "latency",
            "queue",
            "outage-at",
            "outage",
            "warm-up",
            "duration",
            "seed");

    private static final int MOST_CLIENTS = 100_000;
    private static final long MOST_CALLS = 50_000_000;
    private static final Duration LONGEST = Duration.ofHours(2);
    private static final Duration AFTERMATH = Duration.ofSeconds(90);
    private static final Duration SHORTEST_AFTERMATH = Duration.ofSeconds(5);

    final boolean database;
    final int clients;
    final double rate;
    final int threads;
    final Duration timeout;
    final double capacity;
    final Duration latency;
    final Duration queue;
    final Duration outageAt;
    final Duration outage;
    final Duration warmUp;
    final Duration duration;
    final long seed;
    private final Map<String, String> settings = new LinkedHashMap<>();

    private Scenario(Map<String, String> given) {
        given.forEach((key, text) -> settings.put(key, read(key, text)));
        database = value("for", "database").equals("database");
        if (database && given.containsKey("timeout")) {
            throw new IllegalArgumentException("timeout is only for http: a database's statements are never cut short");
        }
        clients = Integer.parseInt(value("clients", "100"));
        rate = Double.parseDouble(value("rate", "5"));
        String mostThreads = value("threads", "unlimited");
        threads = mostThreads.equals("unlimited") ? Integer.MAX_VALUE : Integer.parseInt(mostThreads);
        timeout = database ? Duration.ZERO : duration("timeout", Duration.ofSeconds(10));
        capacity = Double.parseDouble(value("capacity", Numbers.text(2 * demand())));
        latency = duration("latency", Duration.ofMillis(10));
        queue = duration("queue", Duration.ofSeconds(30));
        outageAt = duration("outage-at", Duration.ofSeconds(10));
        outage = duration("outage", Duration.ofSeconds(20));
        warmUp = duration("warm-up", Duration.ofSeconds(10));
        duration = duration("duration", returnsAt().plus(warmUp).plus(AFTERMATH));
        seed = Long.parseLong(value("seed", "1"));
        checkSize();
    }

    /**
     * A scenario with these settings, and the defaults for the rest.
     *
     * @throws IllegalArgumentException for an unknown key, a bad value, or a run that would be too large
     */
    public static Scenario of(Map<String, String> settings) {
        return new Scenario(settings);
    }

    /**
     * Checks one setting, and returns its value as {@link #settings} spells it.
     *
     * @throws IllegalArgumentException naming the key
     */
    public static String read(String key, String text) {
        String plain = text.strip().toLowerCase(Locale.ROOT);
        return switch (key) {
            case "for" -> {
                if (!plain.equals("database") && !plain.equals("http")) {
                    throw Settings.invalid(key, text, "database or http");
                }
                yield plain;
            }
            case "clients" -> Numbers.whole(key, plain, 1, MOST_CLIENTS);
            case "threads" -> plain.equals("unlimited") ? plain : Numbers.whole(key, plain, 1, 1_000_000);
            case "seed" -> Numbers.whole(key, plain, 0, Long.MAX_VALUE);
            case "rate", "capacity" -> Numbers.perSecond(key, plain);
            case "outage-at", "warm-up", "queue" -> span(key, plain, Duration.ZERO);
            case "latency", "timeout", "outage", "duration" -> span(key, plain, Duration.ofMillis(1));
            default -> throw Settings.unknown(key, KEYS);
        };
    }

    /**
     * Runs the fleet under one policy. Calls arrive at the same times under every policy, and the same seed gives the
     * same outcome.
     *
     * @throws IllegalArgumentException if the policy holds too many calls at once, or retries too often, to simulate
     */
    public Outcome run(Candidate candidate) {
        return new FleetRun(this, candidate).run();
    }

    /** Every key with the value in force, in a form that {@link #of} takes. */
    public Map<String, String> settings() {
        Map<String, String> ordered = new LinkedHashMap<>();
        KEYS.stream().filter(settings::containsKey).forEach(key -> ordered.put(key, settings.get(key)));
        return Collections.unmodifiableMap(ordered);
    }

    /** Whether the server is a database, which clients probe, and not an HTTP service. */
    public boolean isDatabase() {
        return database;
    }

    /** The calls a second that the whole fleet wants to make. */
    public double demand() {
        return BigDecimal.valueOf(rate).multiply(BigDecimal.valueOf(clients)).doubleValue();
    }

    /** When the server goes away. */
    public Duration outageAt() {
        return outageAt;
    }

    /** When the server is back. */
    public Duration returnsAt() {
        return outageAt.plus(outage);
    }

    /** The requests a second that the server can answer at a moment of the run. */
    public double capacityAt(Duration time) {
        long sinceReturn = time.minus(returnsAt()).toNanos();
        if (sinceReturn < 0) {
            return time.compareTo(outageAt) < 0 ? capacity : 0;
        }
        return capacity * Server.warmth((double) sinceReturn, (double) warmUp.toNanos());
    }

    private void checkSize() {
        if (duration.compareTo(LONGEST) > 0) {
            throw new IllegalArgumentException("The run would last " + Settings.text(duration)
                    + ", and the limit is 2h. Lower outage-at, outage or warm-up");
        }
        Duration shortest = returnsAt().plus(SHORTEST_AFTERMATH);
        if (duration.compareTo(shortest) < 0) {
            throw new IllegalArgumentException("duration is " + Settings.text(duration) + ", but the server returns at "
                    + Settings.text(returnsAt()) + ". Make it at least " + Settings.text(shortest));
        }
        double calls = demand() * duration.toMillis() / 1000;
        if (calls > MOST_CALLS) {
            throw new IllegalArgumentException(String.format(
                    Locale.ROOT,
                    "The run would make %,.0f calls, and the limit is %,d. Lower clients, rate or duration",
                    calls,
                    MOST_CALLS));
        }
    }

    private String value(String key, String byDefault) {
        return settings.computeIfAbsent(key, unset -> byDefault);
    }

    private Duration duration(String key, Duration byDefault) {
        return Settings.duration(key, value(key, Settings.text(byDefault)));
    }

    private static String span(String key, String text, Duration least) {
        String expected = "a duration from " + Settings.text(least) + " to 2h, such as 500ms, 20s or 5m";
        Duration span;
        try {
            span = Settings.duration(key, text);
        } catch (IllegalArgumentException e) {
            throw Settings.invalid(key, text, expected);
        }
        if (span.compareTo(least) < 0 || span.compareTo(LONGEST) > 0) {
            throw Settings.invalid(key, text, expected);
        }
        return Settings.text(span);
    }
}
