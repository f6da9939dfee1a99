package dev.rideout.kafka;

import dev.rideout.Clock;
import dev.rideout.outbox.Outcome;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Finds the record that ends the process. A partition's suspects run one at a time, each only once Kafka has stored
 * that it is about to. All but {@link #run} is for the poll thread.
 */
final class Isolation {
    /** A crash ends every consumer in the process, so their suspects all take turns. */
    private static final Semaphore TURN = new Semaphore(1);

    /** Commits lag far less than this, so the crash came within so much of the handlers' time. */
    private static final Duration SEARCH = Duration.ofSeconds(2);

    /** Other partitions' suspects wait for one handler no longer than this. */
    private static final Duration LONGEST_RUN = Duration.ofSeconds(15);

    private record Suspect(
            Checkpoint.Attempts mark, CompletableFuture<Boolean> start, CompletableFuture<Outcome> outcome) {}

    private final Queue<Suspect> waiting = new ConcurrentLinkedQueue<>();

    /** The records below this offset are suspects. */
    private volatile long until;

    private long nanosLeft;
    private long longestRun;
    private boolean hasTurn;
    private @Nullable Suspect current;
    private long began;

    /** @param factor lengthens the time limits, for a crash that a search within them has missed */
    void begin(long untilOffset, int factor) {
        nanosLeft = SEARCH.toNanos() * factor;
        longestRun = LONGEST_RUN.toNanos() * factor;
        until = untilOffset;
    }

    /** Makes the attempt now, or in its turn if the record is a suspect. */
    CompletionStage<Outcome> run(long offset, int attempt, Supplier<CompletionStage<Outcome>> handler) {
        if (offset >= until) {
            return handler.get();
        }
        CompletableFuture<Boolean> start = new CompletableFuture<>();
        CompletableFuture<Outcome> outcome = start.thenCompose(unused -> handler.get());
        waiting.add(new Suspect(new Checkpoint.Attempts(offset, attempt - 1, Duration.ZERO), start, outcome));
        if (until == 0) {
            startAll();
        }
        return outcome;
    }

    /** Goes on as far as it can, and returns the mark that should be stored now. */
    Checkpoint.@Nullable Attempts step() {
        Suspect suspect = current;
        if (suspect != null && suspect.start().isDone()) {
            long taken = Clock.system().nanoTime() - began;
            if (suspect.outcome().isDone() || taken > longestRun) {
                nanosLeft -= taken;
                current = null;
            }
            if (nanosLeft < 0) {
                until = 0;
                startAll();
            }
        }
        if (current == null && !waiting.isEmpty() && (hasTurn || TURN.tryAcquire())) {
            hasTurn = true;
            current = waiting.poll();
        }
        return current == null ? null : current.mark();
    }

    /** Kafka has this mark, and no other is on its way. The turn is kept until then, or a crash could blame two. */
    void stored(Checkpoint.@Nullable Attempts mark) {
        if (current == null) {
            if (mark == null) {
                giveUpTurn();
            }
        } else if (current.mark().equals(mark) && !current.start().isDone()) {
            began = Clock.system().nanoTime();
            current.start().complete(true);
        }
    }

    boolean hasTurn() {
        return hasTurn;
    }

    /** Holds nothing back any more. */
    void end() {
        until = 0;
        if (current != null) {
            current.start().complete(true);
            current = null;
        }
        startAll();
        giveUpTurn();
    }

    private void startAll() {
        for (Suspect suspect = waiting.poll(); suspect != null; suspect = waiting.poll()) {
            suspect.start().complete(true);
        }
    }

    private void giveUpTurn() {
        if (hasTurn) {
            hasTurn = false;
            TURN.release();
        }
    }
}
