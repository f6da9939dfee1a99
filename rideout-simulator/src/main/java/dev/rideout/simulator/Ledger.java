package dev.rideout.simulator;

import dev.rideout.CircuitOpenException;
import dev.rideout.DeadlineExceededException;
import dev.rideout.ShedException;
import dev.rideout.simulator.fleet.Client;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Counts what happens in a run, second by second. Times are the clock's nanoseconds. */
final class Ledger {
    private static final long SECOND = 1_000_000_000;

    private final long down;
    private final long up;
    private final long end;
    private final long slowAbove;
    /** One more than the run has: the last takes all that comes after its end. */
    private final int[] calls;

    private final int[] requests;
    private final int[] succeeded;
    private final int[] failed;
    private final int[] mostUnderWay;
    private final Map<String, Long> errors = new TreeMap<>();
    private int underWay;
    private long probes;
    private long repeats;
    private long slowest;
    private long lastTrouble;
    private long resumed = -1;

    Ledger(Scenario scenario) {
        down = scenario.outageAt.toNanos();
        up = scenario.returnsAt().toNanos();
        end = scenario.duration.toNanos();
        slowAbove = scenario.latency.plus(Outcome.SLOW).toNanos();
        int slots = (int) ((end + SECOND - 1) / SECOND) + 1;
        calls = new int[slots];
        requests = new int[slots];
        succeeded = new int[slots];
        failed = new int[slots];
        mostUnderWay = new int[slots];
    }

    int underWay() {
        return underWay;
    }

    /** How many more requests there have been than calls. */
    long repeats() {
        return repeats;
    }

    void began(long now) {
        int second = slot(now);
        calls[second]++;
        repeats--;
        mostUnderWay[second] = Math.max(mostUnderWay[second], ++underWay);
    }

    void sent(long now, boolean probe) {
        requests[slot(now)]++;
        repeats++;
        probes += probe ? 1 : 0;
    }

    /** No thread was free for a call, so those under way are still held. */
    void skipped(long now) {
        int second = slot(now);
        mostUnderWay[second] = Math.max(mostUnderWay[second], underWay);
    }

    void ended(long began, long now, @Nullable Throwable failure) {
        underWay--;
        slowest = Math.max(slowest, now - began);
        if (failure != null || now - began > slowAbove) {
            lastTrouble = now;
        }
        if (failure != null) {
            failed[slot(now)]++;
            errors.merge(cause(failure), 1L, Long::sum);
            return;
        }
        succeeded[slot(now)]++;
        if (resumed < 0 && now >= up) {
            resumed = now;
        }
    }

    Outcome close(Candidate candidate) {
        int seconds = calls.length - 1;
        long recovered = Math.max(lastTrouble, resumed);
        boolean settled = resumed >= 0 && recovered <= end - (end - up) / 10;
        int past = settled ? slot(recovered) + 1 : seconds;
        return new Outcome(
                candidate,
                settled ? Duration.ofNanos(recovered - up) : null,
                resumed < 0 ? null : Duration.ofNanos(resumed - up),
                sum(calls, 0, seconds),
                Collections.unmodifiableMap(errors),
                probes,
                Arrays.stream(requests, slot(up), seconds).max().orElse(0),
                (double) sum(requests, slot(down), past) / Math.max(1, sum(calls, slot(down), past)),
                Duration.ofNanos(slowest),
                IntStream.range(0, seconds)
                        .mapToObj(s ->
                                new Outcome.Second(calls[s], requests[s], succeeded[s], failed[s], mostUnderWay[s]))
                        .toList());
    }

    private int slot(long time) {
        return time >= end ? calls.length - 1 : (int) (time / SECOND);
    }

    private static long sum(int[] counts, int from, int to) {
        return Arrays.stream(counts, from, to).asLongStream().sum();
    }

    private static String cause(Throwable failure) {
        if (failure instanceof CircuitOpenException) {
            return "circuit_open";
        } else if (failure instanceof DeadlineExceededException) {
            return "deadline";
        }
        return failure instanceof ShedException ? "shed" : Client.cause(failure);
    }
}
