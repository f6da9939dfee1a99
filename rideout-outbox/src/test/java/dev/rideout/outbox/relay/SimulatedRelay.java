package dev.rideout.outbox.relay;

import dev.rideout.Clock;
import dev.rideout.Event;
import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Outcome;
import dev.rideout.outbox.store.Claim;
import dev.rideout.outbox.store.Queue;
import dev.rideout.outbox.store.Registry;
import dev.rideout.spi.Gate;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/** The production keeper, window, dispatcher and circuit of one relay, in a process that can freeze, die or lose its database. */
final class SimulatedRelay implements QueueStore {
    private static final int MOST_STEPS_AT_ONCE = 100_000;

    final int id;
    private final DeliverySimulation world;
    private final Gate gate;
    private final QueueKeeper keeper;
    private final Actor keeping = new Actor(this::keep);
    private final Actor dispatching = new Actor(this::dispatch);
    private long beat;
    private long frozenUntil;
    private long cutUntil;
    private Duration freezeInNextCall = Duration.ZERO;
    private boolean losesNextReply;
    private boolean dead;

    SimulatedRelay(int id, DeliverySimulation world) {
        this.id = id;
        this.world = world;
        Route route = new Route(
                new Registry.Entry(1, "simulated", Set.of(Registry.ALL)),
                this::send,
                world.policy,
                world.maxInFlight,
                false);
        gate = Gate.builder("simulated", world.policy)
                .isolated()
                .clock(world.clock)
                .random(world.random)
                .probe(world::probe)
                .listener(event -> {
                    if (event instanceof Event.Alert alert) {
                        world.alerted(alert);
                    }
                })
                .build();
        keeper = new QueueKeeper(
                route,
                this,
                gate,
                world.random,
                new QueueKeeper.Settings(DeliverySimulation.LEASE, Duration.ofSeconds(5), world.limits),
                keeping::wake);
        keeper.dispatcher().onChange(dispatching::wake);
        keeping.wake();
        hear();
    }

    /** Runs one of the relay's threads as tasks on the clock. */
    private final class Actor {
        private final LongSupplier step;
        private Clock.Task next = () -> {};
        private long nextAt = Long.MAX_VALUE;
        private long lastRun = -1;
        private int stepsAtOnce;

        Actor(LongSupplier step) {
            this.step = step;
        }

        void wake() {
            runIn(0);
        }

        private void runIn(long nanos) {
            long at = Math.max(world.now() + nanos, frozenUntil);
            if (at < nextAt && !dead) {
                next.cancel();
                nextAt = at;
                next = world.clock.schedule(Duration.ofNanos(at - world.now()), this::run);
            }
        }

        private void run() {
            nextAt = Long.MAX_VALUE;
            if (dead || frozenUntil > world.now()) {
                wake();
                return;
            }
            stepsAtOnce = lastRun == world.now() ? stepsAtOnce + 1 : 0;
            lastRun = world.now();
            world.check(stepsAtOnce < MOST_STEPS_AT_ONCE, "a thread spins");
            long wait = step.getAsLong();
            if (wait != Long.MAX_VALUE) {
                runIn(wait);
            }
        }
    }

    private long keep() {
        try {
            long wait = keeper.step();
            if (wait == QueueKeeper.OVER) {
                end();
                return Long.MAX_VALUE;
            }
            return wait;
        } catch (SQLException e) {
            return Duration.ofMillis(100).toNanos();
        }
    }

    private long dispatch() {
        return keeper.dispatcher().step();
    }

    /** The router's news. */
    void hear() {
        keeper.reaches(world.table.reach());
    }

    private CompletableFuture<Outcome> send(Delivery delivery) {
        CompletableFuture<Outcome> outcome = new CompletableFuture<>();
        world.receive(this, delivery, answer -> answer(outcome, answer));
        return outcome;
    }

    private void answer(CompletableFuture<Outcome> future, Supplier<Outcome> answer) {
        if (frozenUntil > world.now() && !dead) {
            world.clock.schedule(Duration.ofNanos(frozenUntil - world.now()), () -> answer(future, answer));
            return;
        }
        Outcome outcome = answer.get();
        if (!dead) {
            future.complete(outcome);
        }
    }

    // Faults.

    void crash() {
        end();
        world.claimLost(id);
    }

    void stop() {
        keeper.dispatcher().stop();
        keeping.wake();
    }

    private void end() {
        dead = true;
        gate.close();
    }

    boolean isInService() {
        return !dead && !keeper.dispatcher().isStopping();
    }

    boolean isDead() {
        return dead;
    }

    void freeze(Duration time) {
        frozenUntil = Math.max(frozenUntil, world.now() + time.toNanos());
    }

    void freezeInNextCall(Duration time) {
        freezeInNextCall = time;
    }

    void cutOff(Duration time) {
        cutUntil = Math.max(cutUntil, world.now() + time.toNanos());
    }

    void loseNextReply() {
        losesNextReply = true;
    }

    // The database.

    private <T> T call(Supplier<T> transaction) throws SQLException {
        if (cutUntil > world.now() || dead) {
            throw new SQLException("cut off", "08006");
        }
        T result = transaction.get();
        Duration freeze = freezeInNextCall;
        if (!freeze.isZero()) {
            // The world goes on between the commit and its reply. So does this relay's other thread, unless that is
            // frozen too.
            freezeInNextCall = Duration.ZERO;
            keeping.nextAt = Long.MIN_VALUE;
            keeping.next.cancel();
            world.troubleFor(freeze);
            world.clock.advance(freeze);
            keeping.nextAt = Long.MAX_VALUE;
        }
        if (losesNextReply || dead) {
            losesNextReply = false;
            world.troubleFor(Duration.ZERO);
            throw new SQLException("reply lost", "08007");
        }
        return result;
    }

    @Override
    public boolean hasRows(long upTo) throws SQLException {
        return call(() -> world.table.hasRows(upTo));
    }

    @Override
    public Optional<Claim.Renewal> renew(int lanesInUse) throws SQLException {
        Claim.Renewal renewal = call(() -> world.table.renew(id, beat, lanesInUse));
        beat++;
        return Optional.of(renewal);
    }

    @Override
    public Optional<List<Queue.Park>> record(Window.Results results) throws SQLException {
        Optional<List<Queue.Park>> parked = call(() -> world.table.record(id, beat, results));
        beat += parked.isPresent() ? 1 : 0;
        return parked;
    }

    @Override
    public Optional<Queue.Page> scan(int lanes, long after, long upTo, Queue.Room room, long epoch)
            throws SQLException {
        return call(() -> world.table.read(row -> (row.lane() & lanes) != 0, after, upTo, room, epoch));
    }

    @Override
    public Optional<Queue.Page> follow(String key, long after, long upTo, Queue.Room room, long epoch)
            throws SQLException {
        return call(() -> world.table.read(row -> key.equals(row.key()), after, upTo, room, epoch));
    }

    @Override
    public void release() throws SQLException {
        call(() -> {
            world.table.release(id);
            return true;
        });
    }
}
