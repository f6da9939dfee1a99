package dev.rideout.outbox.relay;

import dev.rideout.CircuitHandle;
import dev.rideout.Listener;
import dev.rideout.outbox.engine.HandlerThreads;
import dev.rideout.outbox.engine.Wakeup;
import dev.rideout.outbox.store.Store;
import dev.rideout.spi.Causes;
import dev.rideout.spi.Gate;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;

/** One destination's part of a relay: a thread for its dispatcher, and one for its table. It shares nothing with the others. */
public final class DestinationRelay implements Part {
    private final Route route;
    private final Gate gate;
    private final SqlQueueStore table;
    private final QueueKeeper keeper;
    private final Wakeup wakeup = new Wakeup();
    private final Loop loop;

    /** Starts the destination, but sends nothing yet. It keeps its claim for {@code linger} after its table has run empty. */
    public DestinationRelay(Route route, Store store, List<Listener> listeners, Duration lease, Duration linger) {
        this.route = route;
        Gate.Builder builder = Gate.builder(route.name(), route.policy())
                .kind(CircuitHandle.Kind.DESTINATION)
                .probe(route.destination()::probe);
        listeners.forEach(builder::listener);
        gate = builder.build();
        try {
            route.destination().start(route.name(), route.policy());
        } catch (RuntimeException | Error e) {
            gate.close();
            throw e;
        }
        if (route.destination() instanceof HandlerThreads handler) {
            handler.alertAt(gate);
        }
        table = new SqlQueueStore(store, route, lease);
        keeper = new QueueKeeper(
                route,
                table,
                gate,
                gate.random(),
                new QueueKeeper.Settings(lease, linger, Window.Limits.DEFAULT),
                wakeup::signal);
        loop = new Loop(route.name() + " queue", this::step);
    }

    private boolean step() throws SQLException, InterruptedException {
        long wait = keeper.step();
        wakeup.await(wait);
        return wait != QueueKeeper.OVER;
    }

    public String name() {
        return route.name();
    }

    public long delivered() {
        return keeper.delivered();
    }

    /** No queue has a position above this one. */
    void reaches(long position) {
        keeper.reaches(position);
    }

    @Override
    public void start() {
        keeper.dispatcher().start();
        loop.start();
    }

    @Override
    public void stop() {
        keeper.dispatcher().stop();
        wakeup.signal();
    }

    @Override
    public void close(long deadline) {
        // What is still under way after that stays in the table, and is sent again by the next relay.
        keeper.dispatcher().finish(Duration.ofNanos(deadline - System.nanoTime()));
        wakeup.signal();
        loop.finish(deadline);
        table.close();
        gate.close();
        try {
            route.destination().close();
        } catch (RuntimeException e) {
            Loop.LOG.warn("{} failed to close with {}", route.name(), Causes.describe(e));
        }
    }

    @Override
    public Progress progress() {
        return keeper.progress();
    }
}
