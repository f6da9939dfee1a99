package dev.rideout.outbox.relay;

import dev.rideout.CircuitHandle;
import dev.rideout.Listener;
import dev.rideout.outbox.store.Store;
import dev.rideout.spi.Causes;
import dev.rideout.spi.Gate;
import java.time.Duration;
import java.util.List;

/** One destination's part of a relay: a sender and a clerk at one desk. It shares nothing with the others. */
public final class Courier implements Part {
    private final Route route;
    private final Desk desk;
    private final Gate gate;
    private final Clerk clerk;
    private final Sender sender;
    private final Loop sending;
    private final Loop clerking;

    public Courier(Route route, Store store, List<Listener> listeners, Duration lease, Duration linger) {
        this.route = route;
        desk = new Desk(route);
        Gate.Builder builder = Gate.builder(route.name(), route.policy())
                .kind(CircuitHandle.Kind.DESTINATION)
                .probe(route.destination()::probe);
        listeners.forEach(builder::listener);
        gate = builder.build();
        clerk = new Clerk(route, desk, store, gate, lease, linger);
        sender = new Sender(route, desk, gate);
        sending = new Loop(route.name() + " sender", sender::step);
        clerking = new Loop(route.name() + " clerk", clerk::step);
    }

    public String name() {
        return route.name();
    }

    public long delivered() {
        return sender.delivered();
    }

    /** No queue has a position above this one. */
    void reaches(long position) {
        if (desk.get(() -> desk.reach != position)) {
            desk.change(() -> desk.reach = position);
        }
    }

    @Override
    public void start() {
        sending.start();
        clerking.start();
    }

    @Override
    public void stop() {
        desk.change(() -> desk.stopping = true);
    }

    @Override
    public void close(long deadline) {
        sending.finish(deadline);
        desk.lock.lock();
        try {
            while (desk.sending > 0 && deadline - System.nanoTime() > 0) {
                desk.forSender.awaitNanos(deadline - System.nanoTime());
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            desk.lock.unlock();
        }
        // What is still under way stays in the queue, and is sent again by the next relay.
        desk.change(() -> desk.abandoned = true);
        clerking.finish(deadline);
        gate.close();
        try {
            route.destination().close();
        } catch (RuntimeException e) {
            Loop.LOG.warn("{} failed to close with {}", route.name(), Causes.describe(e));
        }
    }

    @Override
    public Progress progress() {
        if (clerk.isDone()) {
            return Progress.DONE;
        }
        // An attempt under way is given its time, unless those before it met an outage.
        Duration anAttempt =
                route.policy().attemptTimeout().orElse(route.policy().deadline());
        boolean hoping = desk.get(() -> desk.sending > 0 && !desk.refused);
        return !desk.patience.isOver(hoping ? anAttempt : Duration.ZERO) ? Progress.WORKING : Progress.STUCK;
    }
}
