package dev.rideout.cli.drill;

import java.io.PrintWriter;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.OptionalLong;
import java.util.concurrent.CancellationException;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;

/** Does all the waiting in a round, so that every wait is bounded, ends on Ctrl-C, and shows progress meanwhile. */
final class Director {
    /** Longer than HikariCP's wait for a connection, and than Rideout's default deadline. */
    static final Duration PATIENCE = Duration.ofSeconds(45);

    /** Longer than HikariCP takes to find that an idle connection is silent, and to replace it. */
    private static final Duration PATIENCE_WITH_SILENCE = Duration.ofSeconds(8);

    private static final Duration LAST_CHANCE = Duration.ofSeconds(2);
    private static final long POLL_MILLIS = 5;
    private static final long TICK_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final List<Lane> lanes;
    private final Trace trace;
    private final PrintWriter progress;
    private final BooleanSupplier cancelled;
    private final long began = System.nanoTime();
    private long shown = began;
    private OptionalLong othersUntil = OptionalLong.empty();
    private String phase = "warming up";

    Director(List<Lane> lanes, Trace trace, PrintWriter progress, BooleanSupplier cancelled) {
        this.trace = trace;
        this.lanes = lanes;
        this.progress = progress;
        this.cancelled = cancelled;
    }

    void enter(String nextPhase) {
        phase = nextPhase;
        show();
    }

    /** Notes when the fault was at work, by two readings of {@link System#nanoTime}. */
    void struck(long from, long to) {
        lanes.forEach(lane -> struck(lane, from, to));
    }

    void struck(Lane lane, long from, long to) {
        trace.struck(lane.contender(), from, to);
    }

    void pause(Duration time) {
        await(() -> false, time);
    }

    /** Returns false if the condition did not come to hold in time. */
    boolean await(BooleanSupplier condition) {
        return await(condition, PATIENCE);
    }

    /** A vendor's driver waits on a silent connection for good, so from now on only Rideout gets the full patience. */
    void expectHangs() {
        othersUntil = OptionalLong.of(System.nanoTime() + PATIENCE_WITH_SILENCE.toNanos());
    }

    /** Waits until every lane meets the condition, or has had its time. */
    void awaitEach(Predicate<Lane> condition) {
        await(() -> lanes.stream().allMatch(lane -> condition.test(lane) || isOutOfTime(lane)));
    }

    /** Ends the load, and waits for the operations under way. */
    void stopLanes() {
        lanes.forEach(Lane::stop);
        if (othersUntil.isPresent()) {
            long left = Math.max(0, othersUntil.getAsLong() - System.nanoTime());
            othersUntil = OptionalLong.of(System.nanoTime() + left + LAST_CHANCE.toNanos());
        }
        awaitEach(Lane::hasStopped);
    }

    private boolean isOutOfTime(Lane lane) {
        return lane.contender() != Contender.RIDEOUT
                && othersUntil.isPresent()
                && System.nanoTime() - othersUntil.getAsLong() >= 0;
    }

    boolean await(BooleanSupplier condition, Duration limit) {
        long start = System.nanoTime();
        while (true) {
            if (cancelled.getAsBoolean()) {
                throw new CancellationException();
            }
            if (condition.getAsBoolean()) {
                return true;
            }
            if (System.nanoTime() - start >= limit.toNanos()) {
                return false;
            }
            if (System.nanoTime() - shown >= TICK_NANOS) {
                show();
            }
            try {
                Thread.sleep(POLL_MILLIS);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new CancellationException();
            }
        }
    }

    private void show() {
        shown = System.nanoTime();
        var line = new StringBuilder(String.format(Locale.ROOT, "%6.1fs %-10s", (shown - began) / 1e9, phase));
        for (Lane lane : lanes) {
            Tally tally = lane.tally();
            line.append(String.format(
                    Locale.ROOT,
                    " | %s %4d ok %3d failed",
                    lane.contender().title(),
                    tally.successes(),
                    tally.errors()));
        }
        progress.println(line);
    }
}
