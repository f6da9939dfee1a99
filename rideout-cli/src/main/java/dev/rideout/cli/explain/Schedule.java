package dev.rideout.cli.explain;

import dev.rideout.Backoff;
import dev.rideout.Policy;
import dev.rideout.spi.Settings;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The waits of one backoff, before jitter.
 *
 * @param truncated whether more follow than the {@value #LONGEST} that are listed
 */
record Schedule(List<Duration> waits, boolean truncated) {
    static final int LONGEST = 10_000;

    /** Waits of one length in a row. They count from 1, and {@code total} sums all waits up to the last of them. */
    record Run(int first, int last, Duration each, Duration total) {}

    /** The waits between a call's attempts, if it uses them all. */
    static Schedule ofRetries(Policy policy) {
        int retries = policy.maxAttempts() - 1;
        return new Schedule(first(Math.min(retries, LONGEST), policy.retry()), retries > LONGEST);
    }

    /** The prober's waits until the circuit opens. */
    static Schedule ofProbes(Policy policy) {
        var waits = new ArrayList<Duration>();
        Duration left = policy.opensAfter();
        while (left.compareTo(Duration.ZERO) > 0 && waits.size() < LONGEST) {
            Duration wait =
                    Collections.max(List.of(policy.reconnect().base(waits.size() + 1), Policy.SHORTEST_PROBE_WAIT));
            waits.add(wait);
            left = left.minus(wait);
        }
        return new Schedule(waits, left.compareTo(Duration.ZERO) > 0);
    }

    private static List<Duration> first(int count, Backoff backoff) {
        return IntStream.rangeClosed(1, count).mapToObj(backoff::base).toList();
    }

    /** How many of the listed waits end in time, if attempts take no time. */
    int within(Duration deadline) {
        return within(deadline, Duration.ZERO);
    }

    /** The same, if each attempt takes this long. A wait that would reach the deadline is not started. */
    int within(Duration deadline, Duration attempt) {
        Duration left = deadline;
        for (int i = 0; i < waits.size(); i++) {
            left = left.minus(attempt).minus(waits.get(i));
            if (left.isNegative() || left.isZero()) {
                return i;
            }
        }
        return waits.size();
    }

    List<Run> runs() {
        var runs = new ArrayList<Run>();
        Duration total = Duration.ZERO;
        int first = 1;
        for (int n = 1; n <= waits.size(); n++) {
            Duration wait = waits.get(n - 1);
            total = total.plus(wait);
            if (n == waits.size() || !waits.get(n).equals(wait)) {
                runs.add(new Run(first, n, wait, total));
                first = n + 1;
            }
        }
        return runs;
    }

    /** For example "500ms, 1s, 8 x 2s". */
    String summary() {
        int shown = 8;
        List<Run> runs = runs();
        return runs.stream()
                        .limit(shown)
                        .map(run -> (run.first() == run.last() ? "" : (run.last() - run.first() + 1) + " x ")
                                + Settings.text(run.each()))
                        .collect(Collectors.joining(", "))
                + (truncated || runs.size() > shown ? ", ..." : "");
    }
}
