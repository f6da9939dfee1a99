package dev.rideout.outbox.relay;

import dev.rideout.Event;
import dev.rideout.outbox.store.Claim;
import dev.rideout.outbox.store.Lanes;
import dev.rideout.outbox.store.Queue;
import dev.rideout.outbox.store.Row;
import dev.rideout.outbox.store.Store;
import dev.rideout.spi.Gate;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * All of one destination's dealings with the database: it stores results, renews the claim and fills the window. One
 * thread does them in turn, so that no read can race with a result being stored.
 *
 * <p>While the queue is empty it holds no claim, and asks nothing until the router has news.
 */
final class Clerk {
    private static final int PAGE = 2000;
    private static final int RENEWALS_PER_LEASE = 4;
    /** Results wait this long for others to share their commit. */
    private static final long GATHER = Duration.ofMillis(20).toNanos();

    /** A relay that can't reach the destination for this many leases leaves it to the others, for as many again. */
    private static final int LEASES_TO_GIVE_WAY = 5;

    private static final long NEVER = Long.MAX_VALUE;

    private final Route route;
    private final Desk desk;
    private final Store store;
    private final Gate events;
    private final Queue queue;
    private final Claim claim;
    private final long lease;
    private final long linger;

    private Window.@Nullable Results unstored;
    private long renewalDue = NEVER;
    private int claimed;
    private int lanes;
    private long epoch;
    /** The scan has offered the window all on these lanes up to here. */
    private long cursor;

    private long joined;
    private long awayUntil;
    private long lastWork;
    private int page = PAGE;
    /** The reach at which nothing was left to do, or -1. */
    private volatile long doneAt = -1;

    /** It keeps its claim for {@code linger} after the queue has run empty. */
    Clerk(Route route, Desk desk, Store store, Gate events, Duration lease, Duration linger) {
        this.route = route;
        this.desk = desk;
        this.store = store.impatient();
        this.events = events;
        this.lease = lease.toNanos();
        this.linger = linger.toNanos();
        queue = new Queue(route.wanted().id());
        claim = new Claim(route.wanted().id(), lease);
    }

    /** Whether the sender would soon run dry if the clerk slept on. The caller holds the lock. */
    static boolean hasChore(Desk desk, Route route) {
        return 2 * desk.window.unrecorded() >= route.maxInFlight() || desk.window.hungry() != null;
    }

    boolean isDone() {
        return desk.get(() -> doneAt == desk.reach);
    }

    boolean step() throws SQLException, InterruptedException {
        boolean last = awaitChore();
        record(last);
        if (last) {
            leave();
            return false;
        }
        long reach = desk.get(() -> desk.reach);
        if (!claiming()) {
            if (desk.now() < awayUntil) {
                return true;
            }
            awayUntil = 0;
            if (!store.read(sql -> queue.hasRows(sql, reach))) {
                doneAt = reach;
                return true;
            }
            renewalDue = 0;
            joined = desk.now();
            lastWork = joined;
        }
        doneAt = -1;
        if (desk.now() >= renewalDue) {
            if (!renew()) {
                return false;
            } else if (!claiming()) {
                return true;
            }
        }
        fill(reach);
        if (cursor >= reach && desk.get(desk.window::isEmpty)) {
            rest(reach);
        } else {
            lastWork = desk.now();
        }
        return true;
    }

    private boolean claiming() {
        return renewalDue != NEVER;
    }

    /** Returns true when the relay stops and nothing is in flight. */
    private boolean awaitChore() throws InterruptedException {
        desk.lock.lock();
        try {
            while (!desk.stopping || (desk.sending > 0 && !desk.abandoned)) {
                long now = desk.now();
                long due = Math.min(awayUntil > 0 ? awayUntil : renewalDue, resultsDue());
                boolean news = claiming() ? canFill() || cursor > desk.reach : awayUntil == 0 && doneAt != desk.reach;
                if (due <= now || news || unstored != null) {
                    return false;
                }
                desk.forClerk.awaitNanos(due - now);
            }
            return true;
        } finally {
            desk.lock.unlock();
        }
    }

    private long resultsDue() {
        int unrecorded = desk.window.unrecorded();
        // A new scan must find the attempts that have failed.
        boolean urgent = 2 * unrecorded >= route.maxInFlight() || desk.window.isStale();
        return unrecorded == 0 ? NEVER : urgent ? 0 : desk.firstResult + GATHER;
    }

    private boolean canFill() {
        return !desk.stopping
                && (desk.window.isStale()
                        || desk.window.hungry() != null
                        || (cursor < desk.reach && desk.window.makeRoom(page, desk.now()) != null));
    }

    private void record(boolean last) throws SQLException {
        Window.Results results = unstored != null
                ? unstored
                : desk.get(() -> {
                    if (desk.window.unrecorded() == 0 || (!last && resultsDue() > desk.now())) {
                        return null;
                    }
                    desk.recording = desk.window.unrecorded();
                    return desk.window.takeResults();
                });
        if (results == null) {
            return;
        }
        unstored = results;
        // A delivery is a fact, whoever made it. A failure is for the lane's present owner to judge.
        List<Queue.Retry> retries =
                results.retries().stream().filter(retry -> owns(retry.row())).toList();
        List<Queue.Park> parks =
                results.parks().stream().filter(park -> owns(park.row())).toList();
        Optional<List<Queue.Park>> parked = store.transaction(sql -> {
            boolean own = claim.confirm(sql);
            queue.delete(
                    sql, results.delivered().stream().mapToLong(Row::position).toArray());
            if (!own) {
                return Optional.empty();
            }
            queue.postpone(sql, retries);
            return Optional.of(queue.park(sql, parks, !route.carryOn()));
        });
        boolean held = parked.isPresent();
        unstored = null;
        desk.patience.renew();
        desk.change(() -> {
            desk.recording = 0;
            desk.window.recorded(results, held && route.carryOn(), desk.now());
            if (!held) {
                startOver(0);
            } else if (parked.get().size() < parks.size()) {
                // No dead letter holds that key, and its messages now lie behind the cursor.
                startOver(lanes);
            }
        });
        if (held) {
            claim.committed();
            parked.get()
                    .forEach(park -> events.emit(new Event.Parked(
                            events.name(),
                            events.now(),
                            park.row().id(),
                            park.attempts(),
                            park.failure().error())));
        } else if (claiming()) {
            renewalDue = 0;
        }
        if (last) {
            record(true);
        }
    }

    private boolean owns(Row row) {
        return (row.lane() & claimed) != 0;
    }

    /** Returns false if the destination is gone. */
    private boolean renew() throws SQLException {
        long began = desk.now();
        int inUse = desk.get(desk.window::lanesInUse);
        Optional<Claim.Renewal> renewed = store.transaction(sql -> claim.renew(sql, inUse));
        if (renewed.isEmpty()) {
            Loop.LOG.error("{} was removed from the outbox, so this relay no longer delivers to it", route.name());
            desk.change(() -> {
                startOver(0);
                desk.stopping = true;
            });
            return false;
        }
        claim.committed();
        Claim.Renewal renewal = renewed.get();
        claimed = renewal.lanes().claimed();
        renewalDue = began + lease / RENEWALS_PER_LEASE;
        desk.change(() -> {
            if (!renewal.unbroken()
                    || renewal.epoch() != epoch
                    || renewal.lanes().active() != lanes) {
                if (renewal.epoch() != epoch) {
                    desk.window.doubtHeads();
                }
                epoch = renewal.epoch();
                startOver(renewal.lanes().active());
            }
            desk.leaseEnds = began + lease;
        });
        long patience = LEASES_TO_GIVE_WAY * lease;
        if (!renewal.alone() && began - joined > lease && desk.get(() -> desk.downSince) < began - patience) {
            leave();
            awayUntil = began + patience;
        }
        return true;
    }

    /** The caller holds the lock. */
    private void startOver(int newLanes) {
        lanes = newLanes;
        cursor = 0;
        desk.window.reset(newLanes);
    }

    private void fill(long reach) throws SQLException {
        if (lanes == 0) {
            cursor = reach;
            return;
        }
        // A reach that has gone back means that the database has lost commits.
        if (reach < cursor || desk.get(desk.window::isStale)) {
            desk.change(() -> startOver(lanes));
        }
        Line line = desk.get(() -> {
            desk.window.makeRoomToFeed(desk.now());
            return desk.stopping ? null : desk.window.hungry();
        });
        if (line != null && line.key != null) {
            String key = line.key;
            Queue.Room room = desk.get(() -> desk.window.room(line));
            Queue.Page found = read(sql -> queue.follow(sql, key, line.reached, cursor, room));
            if (found != null) {
                desk.change(() -> desk.window.feed(line, found, cursor, desk.now()));
            }
        }
        Queue.Room room =
                desk.get(() -> desk.stopping || cursor >= reach ? null : desk.window.makeRoom(page, desk.now()));
        Queue.Page found = room == null ? null : read(sql -> queue.scan(sql, lanes, cursor, reach, room));
        if (room != null && found != null) {
            cursor = found.reached();
            desk.patience.renew();
            desk.change(() -> desk.window.offer(found.rows(), desk.now()));
            // The server shouldn't have to walk past thousands of large messages for the few that fit.
            boolean large = found.rows().stream().mapToLong(Row::bytes).sum() >= room.bytes();
            page = large ? found.rows().size() : Math.min(PAGE, 2 * page);
        }
    }

    /** Null if a dead letter was retried or discarded meanwhile: the page may then hold messages ahead of their turn. */
    private Queue.@Nullable Page read(Store.Work<Queue.Page> query) throws SQLException {
        Optional<Queue.Page> found = store.read(sql -> {
            Queue.Page read = query.run(sql);
            return queue.epoch(sql) == epoch ? Optional.of(read) : Optional.empty();
        });
        if (found.isEmpty()) {
            renewalDue = 0;
        }
        return found.orElse(null);
    }

    private void rest(long reach) throws SQLException {
        if (lanes == Lanes.ALL) {
            doneAt = reach;
        }
        if (desk.now() - lastWork >= linger) {
            lastWork = desk.now();
            if (!store.read(sql -> queue.hasRows(sql, reach))) {
                leave();
                doneAt = reach;
            }
        }
    }

    private void leave() throws SQLException {
        if (claiming()) {
            desk.change(() -> startOver(0));
            store.transaction(claim::release);
            renewalDue = NEVER;
        }
    }
}
