package dev.rideout.outbox.relay;

import dev.rideout.Event;
import dev.rideout.outbox.engine.Dispatcher;
import dev.rideout.outbox.engine.History;
import dev.rideout.outbox.engine.KeyedQueue;
import dev.rideout.outbox.engine.Lease;
import dev.rideout.outbox.engine.Rules;
import dev.rideout.outbox.store.Claim;
import dev.rideout.outbox.store.Lanes;
import dev.rideout.outbox.store.Queue;
import dev.rideout.outbox.store.Row;
import dev.rideout.spi.Gate;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one destination's window in step with its table: it stores results, renews the claim and reads new rows. Its steps run
 * one at a time, so that no read can race with a result being stored. While the table is empty it holds no claim, and asks
 * nothing until the router has news.
 *
 * <p>The window and the lease are used only under the dispatcher's lock.
 */
final class QueueKeeper {
    /** What {@link #step} returns when there will be no more. */
    static final long OVER = -1;

    private static final int PAGE = 2000;
    private static final long NEVER = History.NEVER;

    /** Results wait this long for others to share their commit. */
    private static final long GATHER = Duration.ofMillis(20).toNanos();

    /** A relay that can't deliver for this many leases leaves the destination to the others, for as many again. */
    private static final int LEASES_TO_GIVE_WAY = 5;

    /** Long enough for a queue to be declared, or a deploy to end, without costing any key its order. */
    private static final Duration SET_ASIDE_AFTER = Duration.ofSeconds(40);

    /**
     * @param linger how long the claim is kept after the table has run empty
     */
    record Settings(Duration lease, Duration linger, Window.Limits limits) {}

    private final Route route;
    private final QueueStore store;
    private final Gate events;
    private final Settings settings;
    private final Runnable wake;
    private final Lease lease;
    private final KeyedQueue<Row> queue;
    private final Window window;
    private final Sender sender;
    private final Dispatcher<Row> dispatcher;
    private final Patience patience = new Patience();

    /** The highest position that any queue is known to have. */
    private volatile long reach;

    /** The value of {@link #reach} at which nothing was left to deliver, or -1 if something is left. */
    private volatile long doneAt = -1;

    private Window.@Nullable Results unstored;
    private int claimed;
    private int lanes;
    private long epoch;

    /** The scan has offered the window all on these lanes up to here. */
    private long cursor;

    private long joined;

    /** Unless zero, it starts nothing, so as to give way once all has ended. Past this time it gives that up. */
    private long drainingUntil;

    private long awayUntil;

    /** The other relays have had their chance at every message up to here. */
    private long leftToOthers;

    private long lastWork;
    private int page;

    /** @param wake is told whenever a step may be due early */
    QueueKeeper(Route route, QueueStore store, Gate gate, RandomGenerator random, Settings settings, Runnable wake) {
        this.route = route;
        this.store = store;
        this.events = gate;
        this.settings = settings;
        this.wake = wake;
        page = largestPage();
        lease = new Lease(settings.lease());
        queue = new KeyedQueue<>(
                new Rules(route.policy(), random),
                route.policy().maxConcurrent().orElse(route.destination().concurrency()));
        window = new Window(queue, settings.limits());
        sender = new Sender(route, window, lease, gate, wake);
        dispatcher = new Dispatcher<>(queue, gate, sender);
    }

    private int largestPage() {
        return Math.min(PAGE, settings.limits().messages() / 4);
    }

    Dispatcher<Row> dispatcher() {
        return dispatcher;
    }

    long delivered() {
        return dispatcher.get(sender::delivered);
    }

    /** No queue has a position above this one. */
    void reaches(long position) {
        if (reach != position) {
            reach = position;
            wake.run();
        }
    }

    Part.Progress progress() {
        if (doneAt == reach) {
            return Part.Progress.DONE;
        }
        // An attempt under way is given its time, unless those before it met an outage.
        boolean hoping = dispatcher.get(() -> queue.running() > 0 && !sender.wasRefused());
        return patience.isOver(hoping ? timeForAnAttempt() : Duration.ZERO)
                ? Part.Progress.STUCK
                : Part.Progress.WORKING;
    }

    /** Does what is due. Returns the nanoseconds until the next step, or {@link #OVER}. */
    long step() throws SQLException {
        if (dispatcher.get(dispatcher::isOver)) {
            while (unstored != null || dispatcher.get(window::unrecorded) > 0) {
                record(true);
            }
            leave();
            return OVER;
        }
        long wait = dispatcher.get(this::untilDue);
        if (wait > 0) {
            return wait;
        }
        record(false);
        long upTo = reach;
        if (!lease.isWanted() && !join(upTo)) {
            return 0;
        }
        doneAt = -1;
        if (dispatcher.now() >= lease.renewalDue() && !renew()) {
            return OVER;
        }
        if (lease.isWanted()) {
            fill(upTo);
            if (cursor >= upTo && dispatcher.get(window::isEmpty)) {
                rest(upTo);
            } else {
                lastWork = dispatcher.now();
            }
        }
        return 0;
    }

    private long untilDue() {
        long now = dispatcher.now();
        boolean news = lease.isWanted() ? canFill(now) || cursor > reach : awayUntil == 0 && doneAt != reach;
        if (news || unstored != null) {
            return 0;
        }
        long due = Math.min(awayUntil > 0 ? awayUntil : lease.renewalDue(), resultsDue(now));
        return due == NEVER ? NEVER : Math.max(0, due - now);
    }

    private long resultsDue(long now) {
        int unrecorded = window.unrecorded();
        // A new scan must find the attempts that have failed.
        boolean urgent = 2 * unrecorded >= route.maxInFlight() || window.staleAt() <= now;
        return unrecorded == 0 ? NEVER : urgent ? 0 : window.oldestResult() + GATHER;
    }

    private boolean canFill(long now) {
        return !dispatcher.isStopping()
                && (window.staleAt() <= now
                        || window.hunger() != null
                        || (cursor < reach && window.makeRoom(page, now) != null));
    }

    /** Returns whether there is something to claim. */
    private boolean join(long upTo) throws SQLException {
        if (dispatcher.now() < awayUntil) {
            return false;
        }
        awayUntil = 0;
        if (!store.hasRows(upTo)) {
            doneAt = upTo;
            return false;
        }
        dispatcher.change(lease::renewAtOnce);
        joined = dispatcher.now();
        lastWork = joined;
        return true;
    }

    private void record(boolean now) throws SQLException {
        Window.Results results = unstored != null
                ? unstored
                : dispatcher.get(
                        () -> now || resultsDue(dispatcher.now()) <= dispatcher.now() ? window.takeResults() : null);
        if (results == null) {
            return;
        }
        unstored = results;
        // A delivery is a fact, whoever made it. A failure is for the lane's present owner to judge.
        List<Queue.Park> parks =
                results.parks().stream().filter(park -> owns(park.row())).toList();
        Optional<List<Queue.Park>> parked = store.record(new Window.Results(
                results.delivered(),
                results.retries().stream().filter(retry -> owns(retry.row())).toList(),
                parks));
        unstored = null;
        patience.renew();
        dispatcher.change(() -> {
            window.recorded(results, parked.isPresent() && route.carryOn(), dispatcher.now());
            if (parked.isEmpty()) {
                startOver(0);
                if (lease.isWanted()) {
                    lease.renewAtOnce();
                }
            } else if (parked.get().size() < parks.size()) {
                // No dead letter holds that key, and its messages now lie behind the cursor.
                startOver(lanes);
            }
        });
        for (Queue.Park park : parked.orElse(List.of())) {
            events.emit(new Event.Parked(
                    events.name(),
                    events.now(),
                    park.row().id(),
                    park.attempts(),
                    park.failure().error()));
        }
    }

    private boolean owns(Row row) {
        return (row.lane() & claimed) != 0;
    }

    /** Returns false if the destination is gone. */
    private boolean renew() throws SQLException {
        long began = dispatcher.now();
        Optional<Claim.Renewal> renewed = store.renew(dispatcher.get(window::lanesInUse));
        if (renewed.isEmpty()) {
            Loop.LOG.error("{} was removed from the outbox, so this relay no longer delivers to it", route.name());
            dispatcher.change(() -> startOver(0));
            dispatcher.stop();
            return false;
        }
        Claim.Renewal renewal = renewed.get();
        claimed = renewal.lanes().claimed();
        dispatcher.change(() -> {
            int active = drainingUntil == 0 ? renewal.lanes().active() : 0;
            if (!renewal.unbroken() || renewal.epoch() != epoch || active != lanes) {
                startOver(active);
            }
            if (renewal.epoch() != epoch) {
                epoch = renewal.epoch();
                window.doubtWhatItKept();
            }
            lease.renewed(began);
        });
        considerGivingWay(renewal.alone(), began);
        return true;
    }

    /** Leaves the destination to the others for a while, if they might do better. */
    private void considerGivingWay(boolean alone, long now) throws SQLException {
        long limit = LEASES_TO_GIVE_WAY * settings.lease().toNanos();
        boolean stuck = reviewStuckTopics(alone) || dispatcher.get(queue::downSince) < now - limit;
        if (alone || !stuck || now - joined <= settings.lease().toNanos()) {
            drainingUntil = 0;
            return;
        }
        if (drainingUntil == 0) {
            drainingUntil = now + timeForAnAttempt().toNanos();
            dispatcher.change(() -> startOver(0));
        }
        // What is under way must end first, or the next relay would run it a second time.
        if (dispatcher.get(window::inFlight) == 0) {
            leftToOthers = reach;
            leave();
            awayUntil = now + limit;
        } else if (now > drainingUntil) {
            // An attempt hangs, and the other keys mustn't wait for it.
            drainingUntil = 0;
            joined = now + timeForAnAttempt().toNanos();
        }
    }

    private Duration timeForAnAttempt() {
        return route.policy().attemptTimeout().orElse(route.policy().deadline());
    }

    /**
     * Sets aside the topics that have had nowhere to go for long. Relays differ during a deploy, so one that this relay wasn't
     * given is first left to the others.
     *
     * @return whether it is time to leave one to them
     */
    private boolean reviewStuckTopics(boolean alone) throws SQLException {
        boolean leave = false;
        for (StuckTopics.Stuck stuck : dispatcher.get(() -> window.stuckTopics(dispatcher.now()))) {
            boolean taken = route.wanted().wants(stuck.topic());
            if (!taken && !alone && stuck.position() > leftToOthers) {
                leave |= stuck.time().compareTo(settings.lease().multipliedBy(LEASES_TO_GIVE_WAY)) >= 0;
            } else if (!stuck.aside() && stuck.time().compareTo(SET_ASIDE_AFTER) >= 0) {
                if (taken || isStillWaiting(stuck.first())) {
                    setAside(stuck.topic(), taken);
                } else {
                    // Another relay delivers the topic, so its keys keep their order and that relay gets more turns.
                    leftToOthers = 0;
                    dispatcher.change(() -> window.topicWasReached(stuck.topic()));
                }
            }
        }
        return leave;
    }

    private boolean isStillWaiting(long position) throws SQLException {
        return store.scan(Lanes.ALL, position - 1, position, new Queue.Room(1, 1), epoch)
                .filter(found -> !found.rows().isEmpty())
                .isPresent();
    }

    private void setAside(String topic, boolean taken) {
        dispatcher.change(() -> window.setAside(topic));
        events.emit(new Event.Alert(
                events.name(),
                events.now(),
                Event.Alert.Kind.TOPIC_SET_ASIDE,
                "The topic " + topic + " is set aside, since "
                        + (taken ? "the destination has no place for it" : "no relay takes it")
                        + ". Its messages are kept, and other messages of their keys go on without them. They are "
                        + "delivered as soon as they have somewhere to go. To drop the topic: rideout outbox topics"));
    }

    /** The caller holds the lock. */
    private void startOver(int newLanes) {
        lanes = newLanes;
        cursor = 0;
        window.reset(newLanes, dispatcher.now());
    }

    private void fill(long upTo) throws SQLException {
        // A reach that has gone back means that the database has lost commits.
        if (upTo < cursor || dispatcher.get(window::staleAt) <= dispatcher.now()) {
            dispatcher.change(() -> startOver(lanes));
        }
        if (lanes == 0) {
            cursor = upTo;
        } else if (!dispatcher.isStopping()) {
            feed();
            scan(upTo);
        }
    }

    private void feed() throws SQLException {
        Window.Hunger hunger = dispatcher.get(() -> {
            window.makeRoomToFeed(dispatcher.now());
            return window.hunger();
        });
        if (hunger != null) {
            store.follow(hunger.key(), hunger.reached(), cursor, hunger.room(), epoch)
                    .ifPresentOrElse(
                            found ->
                                    dispatcher.change(() -> window.feed(hunger.key(), found, cursor, dispatcher.now())),
                            () -> dispatcher.change(lease::renewAtOnce));
        }
    }

    private void scan(long upTo) throws SQLException {
        Queue.Room room = cursor >= upTo ? null : dispatcher.get(() -> window.makeRoom(page, dispatcher.now()));
        if (room == null) {
            return;
        }
        Optional<Queue.Page> found = store.scan(lanes, cursor, upTo, room, epoch);
        if (found.isEmpty()) {
            dispatcher.change(lease::renewAtOnce);
            return;
        }
        List<Row> rows = found.get().rows();
        cursor = found.get().reached();
        patience.renew();
        dispatcher.change(() -> window.offer(rows, dispatcher.now()));
        // The server shouldn't have to walk past thousands of large messages for the few that fit.
        boolean large = rows.stream().mapToLong(Row::bytes).sum() >= room.bytes();
        page = large ? rows.size() : Math.min(largestPage(), 2 * page);
    }

    private void rest(long upTo) throws SQLException {
        if (lanes == Lanes.ALL) {
            doneAt = upTo;
        }
        if (dispatcher.now() - lastWork >= settings.linger().toNanos()) {
            lastWork = dispatcher.now();
            if (!store.hasRows(upTo)) {
                leave();
                doneAt = upTo;
            }
        }
    }

    private void leave() throws SQLException {
        if (lease.isWanted()) {
            dispatcher.change(() -> startOver(0));
            drainingUntil = 0;
            store.release();
            dispatcher.change(lease::released);
        }
    }
}
