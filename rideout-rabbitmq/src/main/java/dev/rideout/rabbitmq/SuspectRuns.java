package dev.rideout.rabbitmq;

import dev.rideout.Clock;
import dev.rideout.outbox.Outcome;
import dev.rideout.outbox.engine.Dispatcher;
import dev.rideout.outbox.engine.KeyedQueue;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;

/** Runs the messages that may have crashed a consumer, so that the next crash shows which one it is. */
final class SuspectRuns {
    /** A handler that hangs must not keep all others out for good. */
    private static final Duration LONGEST_ALONE = Duration.ofSeconds(30);

    private static final long LOOK_MILLIS = 5;

    private final Dispatcher<Held> dispatcher;
    private final KeyedQueue<Held> queue;
    private final Storage storage;
    private final HandlerRuns runs;
    private final Executor threads;
    private final Semaphore turn = new Semaphore(1, true);

    // The dispatcher's lock guards these: how many run alone or wait to, and until when they keep others out.
    private int lone;
    private long aloneUntil;

    SuspectRuns(
            Dispatcher<Held> dispatcher, KeyedQueue<Held> queue, Storage storage, HandlerRuns runs, Executor threads) {
        this.dispatcher = dispatcher;
        this.queue = queue;
        this.storage = storage;
        this.runs = runs;
        this.threads = threads;
    }

    /** Under the dispatcher's lock. */
    boolean keepsOthersOut(long now) {
        return lone > 0 && now < aloneUntil;
    }

    CompletableFuture<Outcome> start(Held held, int attempt) {
        if (!held.progress.runsAlone()) {
            return inBackground(() -> run(held, attempt));
        }
        dispatcher.change(() -> {
            lone++;
            keepOthersOut();
        });
        return inBackground(() -> runAlone(held, attempt))
                .whenComplete((outcome, failure) -> dispatcher.change(() -> lone--));
    }

    private interface Run {
        Outcome get() throws InterruptedException;
    }

    private CompletableFuture<Outcome> inBackground(Run run) {
        CompletableFuture<Outcome> outcome = new CompletableFuture<>();
        try {
            threads.execute(() -> {
                try {
                    outcome.complete(run.get());
                } catch (InterruptedException closing) {
                    // It is cut off below.
                } finally {
                    outcome.complete(HandlerRuns.CUT_OFF);
                }
            });
        } catch (RuntimeException | OutOfMemoryError noThread) {
            outcome.complete(HandlerRuns.CUT_OFF);
        }
        return outcome;
    }

    private void keepOthersOut() {
        aloneUntil = dispatcher.now() + LONGEST_ALONE.toNanos();
        Clock.system().schedule(LONGEST_ALONE, () -> dispatcher.change(() -> {}));
    }

    private Outcome runAlone(Held held, int attempt) throws InterruptedException {
        turn.acquire();
        try {
            dispatcher.change(this::keepOthersOut);
            while (isWanted(held) && dispatcher.get(() -> queue.running() > lone && keepsOthersOut(dispatcher.now()))) {
                Thread.sleep(LOOK_MILLIS);
            }
            dispatcher.change(this::keepOthersOut);
            return run(held, attempt);
        } finally {
            turn.release();
        }
    }

    private Outcome run(Held held, int attempt) throws InterruptedException {
        if (!isWanted(held)) {
            return HandlerRuns.CUT_OFF;
        }
        storage.beforeRun(held);
        // A crash that took the acknowledgement of what was just copied would leave two such messages, each time.
        Receipt receipt = held.receipt;
        if (receipt != null) {
            receipt.session().awaitAcknowledgements();
        }
        Outcome outcome = isWanted(held) ? runs.start(held.message, attempt).join() : HandlerRuns.CUT_OFF;
        // An acknowledgement has no answer, so a lone run's end is stored before the next run can crash.
        boolean needsNoRecord = outcome instanceof Outcome.Delivered && !held.progress.runsAlone();
        if (!outcome.equals(HandlerRuns.CUT_OFF)) {
            dispatcher.change(() -> {
                held.suspect = false;
                held.progress = held.progress.withCrashes(0);
            });
        }
        if (!needsNoRecord) {
            storage.afterRun(held);
        }
        return outcome;
    }

    private boolean isWanted(Held held) {
        return held.isConnected() && !dispatcher.isStopping();
    }
}
