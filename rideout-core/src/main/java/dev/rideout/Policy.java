package dev.rideout;

import dev.rideout.spi.Settings;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Immutable settings for retries, the circuit and the bulkhead. What the user gives wins over a preset, and a preset
 * over the defaults. A bad key or value throws {@link IllegalArgumentException} at once.
 *
 * <pre>{@code
 * Policy typed = Policy.builder().maxAttempts(5).deadline(Duration.ofSeconds(10)).build();
 * Policy same = Policy.of(Map.of("max-attempts", "5", "deadline", "10s"));
 * }</pre>
 */
public final class Policy {
    /** The prober waits at least this long whatever its schedule, so that it can't spin. */
    public static final Duration SHORTEST_PROBE_WAIT = Duration.ofMillis(1);

    private static final int WAITS_SUMMED = 100_000;
    private static final Duration LONGEST_HALF_OPEN = Duration.ofSeconds(10);

    /** Ready-made reconnect schedules, without jitter. */
    public enum Preset {
        /** Waits 1, 2, 4, 8 and 16 s, then opens. */
        CLASSIC,
        /** Waits 0.5, 1, 2, 2... s, and opens after the tenth. */
        CLASSIC_HA,
        /** Waits 2, 4, 8, 16, 30 and 30 s, then opens. */
        ECONOMY
    }

    private final Map<String, String> given;
    private final boolean database;
    private final Values values;
    private final Backoff retry;
    private final Backoff reconnect;
    // Read on every call, so parsed once.
    private final Duration deadline;
    private final int maxAttempts;

    private Policy(Map<String, String> given, boolean database) {
        this.given = Map.copyOf(given);
        this.database = database;
        values = new Values(this.given, database);
        retry = values.schedule("");
        reconnect = values.schedule("reconnect.");
        deadline = values.duration("deadline");
        maxAttempts = values.number("max-attempts");
    }

    /** The policy with nothing set. */
    public static Policy defaults() {
        return new Policy(Map.of(), false);
    }

    /** Starts from the defaults. */
    public static Builder builder() {
        return new Builder();
    }

    /** The defaults, changed by these settings. */
    public static Policy of(Map<String, String> settings) {
        return defaults().with(settings);
    }

    /** Every key that a policy takes. */
    public static Set<String> keys() {
        return Keys.names();
    }

    /** This policy, changed by these settings. */
    public Policy with(Map<String, String> changes) {
        Map<String, String> merged = new HashMap<>(given);
        changes.forEach((key, text) -> merged.put(key, Keys.read(key, text)));
        return new Policy(merged, database);
    }

    /** The same settings over a database's defaults: it opens after 30 s, and never on the failure rate. */
    public Policy forDatabase() {
        return new Policy(given, true);
    }

    /** Every key with the value in force, in a form that {@link #of} takes. */
    public Map<String, String> settings() {
        return values.all();
    }

    /** Whether the user or the preset gave this key. */
    public boolean isSet(String key) {
        if (!keys().contains(key)) {
            throw Settings.unknown(key, keys());
        }
        return values.isSet(key);
    }

    /** The waits between the attempts of a call. */
    public Backoff retry() {
        return retry;
    }

    /** The waits between probes. */
    public Backoff reconnect() {
        return reconnect;
    }

    /** The waits before a trial call, where there is no probe. They double, up to 10 s. */
    public Backoff halfOpen() {
        Duration first = halfOpenAfter();
        Duration cap = Collections.max(List.of(first, LONGEST_HALF_OPEN));
        return new Backoff(Backoff.Shape.EXPONENTIAL, List.of(), first, 2, cap, Backoff.Jitter.EQUAL);
    }

    /** The most attempts that a call makes, the first included. */
    public int maxAttempts() {
        return maxAttempts;
    }

    /** The time for all of a call's attempts and waits together. */
    public Duration deadline() {
        return deadline;
    }

    /** The time for one attempt. */
    public Optional<Duration> attemptTimeout() {
        return values.timeLimit("attempt-timeout");
    }

    /** The share of a retry that each call earns, 0.1 for 10%; empty if retries are not budgeted. */
    public OptionalDouble retryBudget() {
        return values.share("retry-budget");
    }

    /** How many calls or probes must fail in a row before the circuit opens. */
    public int openAfterFailures() {
        return values.number("open-after-failures");
    }

    /** How long that run of failures must have lasted. */
    public Duration openAfter() {
        return values.duration("open-after");
    }

    /** The share of recent attempts, 0.5 for 50%, whose failure also opens the circuit. */
    public OptionalDouble openAtFailureRate() {
        return values.share("open-at-failure-rate");
    }

    /** How long an attempt may take before it counts against the circuit. */
    public Optional<Duration> slowCall() {
        return values.timeLimit("slow-call");
    }

    /** The first of the {@link #halfOpen} waits. */
    public Duration halfOpenAfter() {
        return values.duration("half-open-after");
    }

    /** How many calls may be under way at once. */
    public OptionalInt maxConcurrent() {
        return values.count("max-concurrent");
    }

    /** How many callers may wait for their turn. */
    public OptionalInt maxWaiting() {
        return values.count("max-waiting");
    }

    /** The file that events are appended to. */
    public Optional<Path> journal() {
        return Optional.of(values.text("journal"))
                .filter(text -> !text.equals(Keys.NONE))
                .map(Path::of);
    }

    /** How long after a loss the circuit opens, before jitter, if every probe fails at once. */
    public Duration opensAfter() {
        int failures = openAfterFailures();
        Duration least = openAfter();
        Duration sum = Duration.ZERO;
        Duration wait = SHORTEST_PROBE_WAIT;
        for (int n = 1; n <= WAITS_SUMMED; n++) {
            wait = Collections.max(List.of(reconnect.base(n), SHORTEST_PROBE_WAIT));
            sum = sum.plus(wait);
            if (n >= failures && sum.compareTo(least) >= 0) {
                return sum;
            }
        }
        // The schedule has levelled off by now, so the rest is a product.
        long forTime =
                sum.compareTo(least) >= 0 ? 0 : least.minus(sum).minusNanos(1).dividedBy(wait) + 1;
        return sum.plus(wait.multipliedBy(Math.max(forTime, failures - WAITS_SUMMED)));
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Policy that && given.equals(that.given) && database == that.database;
    }

    @Override
    public int hashCode() {
        return Objects.hash(given, database);
    }

    @Override
    public String toString() {
        return (database ? "Policy for a database " : "Policy ") + new TreeMap<>(given);
    }

    /** Sets the same keys as {@link Policy#of}, with types. Each method checks its value at once. */
    public static final class Builder {
        private final Map<String, String> given = new HashMap<>();

        private Builder() {}

        /** Sets {@code preset}. */
        public Builder preset(Preset preset) {
            return set("preset", Settings.word(preset));
        }

        /** Sets {@code backoff}. */
        public Builder backoff(Backoff.Shape shape) {
            return set("backoff", Settings.word(shape));
        }

        /** Sets {@code backoff}. */
        public Builder backoff(List<Duration> waits) {
            return set("backoff", list(waits));
        }

        /** Sets {@code initial-delay}. */
        public Builder initialDelay(Duration duration) {
            return set("initial-delay", Settings.text(duration));
        }

        /** Sets {@code multiplier}. */
        public Builder multiplier(double factor) {
            return set("multiplier", Double.toString(factor));
        }

        /** Sets {@code max-delay}. */
        public Builder maxDelay(Duration duration) {
            return set("max-delay", Settings.text(duration));
        }

        /** Sets {@code jitter}. */
        public Builder jitter(Backoff.Jitter jitter) {
            return set("jitter", Settings.word(jitter));
        }

        /** Sets {@code reconnect.backoff}. */
        public Builder reconnectBackoff(Backoff.Shape shape) {
            return set("reconnect.backoff", Settings.word(shape));
        }

        /** Sets {@code reconnect.backoff}. */
        public Builder reconnectBackoff(List<Duration> waits) {
            return set("reconnect.backoff", list(waits));
        }

        /** Sets {@code reconnect.initial-delay}. */
        public Builder reconnectInitialDelay(Duration duration) {
            return set("reconnect.initial-delay", Settings.text(duration));
        }

        /** Sets {@code reconnect.multiplier}. */
        public Builder reconnectMultiplier(double factor) {
            return set("reconnect.multiplier", Double.toString(factor));
        }

        /** Sets {@code reconnect.max-delay}. */
        public Builder reconnectMaxDelay(Duration duration) {
            return set("reconnect.max-delay", Settings.text(duration));
        }

        /** Sets {@code reconnect.jitter}. */
        public Builder reconnectJitter(Backoff.Jitter jitter) {
            return set("reconnect.jitter", Settings.word(jitter));
        }

        /** Sets {@code max-attempts}. */
        public Builder maxAttempts(int count) {
            return set("max-attempts", Integer.toString(count));
        }

        /** Sets {@code deadline}. */
        public Builder deadline(Duration duration) {
            return set("deadline", Settings.text(duration));
        }

        /** Sets {@code attempt-timeout}. */
        public Builder attemptTimeout(Duration duration) {
            return set("attempt-timeout", Settings.text(duration));
        }

        /** Sets {@code retry-budget}. */
        public Builder retryBudgetPercent(int percent) {
            return set("retry-budget", percent + "%");
        }

        /** Sets {@code open-after-failures}. */
        public Builder openAfterFailures(int count) {
            return set("open-after-failures", Integer.toString(count));
        }

        /** Sets {@code open-after}. */
        public Builder openAfter(Duration duration) {
            return set("open-after", Settings.text(duration));
        }

        /** Sets {@code open-at-failure-rate}. */
        public Builder openAtFailurePercent(int percent) {
            return set("open-at-failure-rate", percent + "%");
        }

        /** Sets {@code slow-call}. */
        public Builder slowCall(Duration duration) {
            return set("slow-call", Settings.text(duration));
        }

        /** Sets {@code half-open-after}. */
        public Builder halfOpenAfter(Duration duration) {
            return set("half-open-after", Settings.text(duration));
        }

        /** Sets {@code max-concurrent}. */
        public Builder maxConcurrent(int count) {
            return set("max-concurrent", Integer.toString(count));
        }

        /** Sets {@code max-waiting}. */
        public Builder maxWaiting(int count) {
            return set("max-waiting", Integer.toString(count));
        }

        /** Sets {@code journal}. */
        public Builder journal(Path file) {
            return set("journal", file.toString());
        }

        /** Sets any key from text, which is also how a limit becomes {@code none} or {@code unlimited}. */
        public Builder set(String key, String text) {
            given.put(key, Keys.read(key, text));
            return this;
        }

        /** The policy with what was set so far. */
        public Policy build() {
            return new Policy(given, false);
        }

        private static String list(List<Duration> waits) {
            return waits.stream().map(Settings::text).collect(Collectors.joining(","));
        }
    }
}
