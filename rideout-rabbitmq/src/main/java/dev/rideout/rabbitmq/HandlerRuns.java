package dev.rideout.rabbitmq;

import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Handler;
import dev.rideout.outbox.Outcome;
import dev.rideout.outbox.consume.Fingerprints;
import dev.rideout.outbox.engine.HandlerThreads;
import dev.rideout.outbox.engine.PartialOutageException;
import dev.rideout.spi.Gate;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The handlers that are running, which can be interrupted and waited for. */
final class HandlerRuns {
    /** The engine holds this against neither the message nor the handler's dependencies. */
    static final Outcome CUT_OFF =
            Outcome.unavailable(new PartialOutageException("The consumer no longer has the message", null));

    private final Gate gate;
    private final HandlerThreads threads;
    private int running;
    private long interruptions;
    private boolean closed;

    HandlerRuns(Handler handler, Gate gate) {
        this.gate = gate;
        threads = new HandlerThreads(handler);
        threads.alertAt(gate);
        threads.start(gate.name(), gate.policy());
    }

    CompletableFuture<Outcome> start(Received message, int attempt) {
        Delivery delivery = message.delivery(attempt);
        if (message.mayShareId()) {
            Fingerprints.attach(delivery.id(), message::digest);
        }
        long before;
        CompletableFuture<Outcome> run;
        synchronized (this) {
            before = interruptions;
            run = threads.send(delivery).toCompletableFuture();
            running++;
        }
        return run.thenApply(outcome -> {
            Fingerprints.detach(delivery.id());
            return ended(outcome, before);
        });
    }

    private synchronized Outcome ended(Outcome outcome, long interruptionsBefore) {
        running--;
        notifyAll();
        boolean interrupted = closed || interruptions != interruptionsBefore;
        return interrupted && !(outcome instanceof Outcome.Delivered) ? CUT_OFF : outcome;
    }

    synchronized boolean isIdle() {
        return running == 0;
    }

    /** Returns whether all handlers have returned. */
    synchronized boolean awaitIdle(Duration patience) throws InterruptedException {
        long start = System.nanoTime();
        for (long left = patience.toNanos(); running > 0 && left > 0; ) {
            TimeUnit.NANOSECONDS.timedWait(this, left);
            left = patience.toNanos() - (System.nanoTime() - start);
        }
        return running == 0;
    }

    /** The failures of those that are running count for nothing. Later ones run as usual. */
    synchronized void interrupt() {
        if (running > 0 && !closed) {
            interruptions++;
            threads.close();
            threads.start(gate.name(), gate.policy());
        }
    }

    synchronized void close() {
        closed = true;
        threads.close();
    }
}
