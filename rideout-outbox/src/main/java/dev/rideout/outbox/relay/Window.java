package dev.rideout.outbox.relay;

import dev.rideout.Backoff;
import dev.rideout.Policy;
import dev.rideout.outbox.Outcome;
import dev.rideout.outbox.store.Queue;
import dev.rideout.outbox.store.Row;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.function.Predicate;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * The part of a destination's queue that is in memory, and the choice of what to send next. Each key has a line, and
 * only the head of a line is ever in flight: that is the whole of the ordering.
 *
 * <p>When the window stays full, its long lines are cut, so that a slow key can't keep others out. Such a line is
 * <em>behind</em>: it takes nothing more from the scan until it has caught up by reading its own key.
 *
 * <p>It has no thread, lock or clock. Times are in nanoseconds.
 */
final class Window {
    /** How much the window may hold, and what a line is cut to. */
    record Limits(int messages, long bytes, int lineMessages, long lineBytes) {
        static final Limits DEFAULT = new Limits(16_384, 16 << 20, 64, 1 << 20);
    }

    /** What the database doesn't know yet. */
    record Results(List<Row> delivered, List<Queue.Retry> retries, List<Queue.Park> parks) {
        Results() {
            this(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
        }

        int size() {
            return delivered.size() + retries.size() + parks.size();
        }
    }

    private static final long LONGEST_FULL = Duration.ofMillis(100).toNanos();
    private static final int FEW_KEYS = 32;

    private final Policy policy;
    private final Limits limits;
    private final RandomGenerator random;
    private final Map<String, Line> lines = new HashMap<>();
    private final ArrayDeque<Line> ready = new ArrayDeque<>();
    private final PriorityQueue<Line> waiting = new PriorityQueue<>(Comparator.comparingLong(line -> line.due));
    /** Lines whose head is in flight or about to be parked, by its position. */
    private final Map<Long, Line> busy = new HashMap<>();

    private final Set<Line> hungry = new LinkedHashSet<>();

    /** Every message here, up to the moment when the database knows its end, so that a new scan adds none twice. */
    private final Set<Long> known = new HashSet<>();

    private HeldTopics held = new HeldTopics(this::pause);
    private long lastRoom;
    private boolean outage;
    private boolean retriesInDoubt;

    private Results results = new Results();
    private int lanes;
    private long bytes;
    private long delivered;

    Window(Policy policy, Limits limits, RandomGenerator random) {
        this.policy = policy;
        this.limits = limits;
        this.random = random;
    }

    // Filling.

    /** What a scan may bring, or null while so little is free that it isn't worth a query. */
    Queue.@Nullable Room makeRoom(int page, long now) {
        if (!hasRoom(page) && now - lastRoom >= LONGEST_FULL) {
            lastRoom = now;
            if (!outage) {
                evict();
            }
            // In an outage no key is slower than another. But a few keys that fill the window can fake one.
            lines.values().stream().filter(line -> !outage || isLarge(line)).forEach(this::cut);
        }
        if (!hasRoom(page)) {
            return null;
        }
        lastRoom = now;
        return new Queue.Room(page, limits.bytes() - bytes);
    }

    /** A line that is behind needs room too, also when the scan has reached the end and asks for none. */
    void makeRoomToFeed(long now) {
        if (!hungry.isEmpty() && hungry() == null) {
            var unused = makeRoom(1, now);
        }
    }

    /** Whether a new scan is due: a topic whose messages were put out is open again, or a head may be gone. */
    boolean isStale() {
        return held.isStale() || retriesInDoubt;
    }

    /** What is in flight may have been discarded from the table. A reset keeps it, so its retry calls for another. */
    void doubtHeads() {
        busy.values().forEach(line -> line.inDoubt = true);
    }

    /** Takes rows from the scan, in order. */
    void offer(List<Row> rows, long now) {
        for (Row row : rows) {
            Line line = row.key() == null ? new Line(row) : lines.get(row.key());
            if (held.blocks(row) || known.contains(row.position()) || (line != null && line.behind)) {
                continue;
            }
            if (line == null) {
                line = new Line(row);
                lines.put(row.key(), line);
            }
            append(line, row, now);
        }
    }

    /** A line that is behind and running low, if there is room to feed it. */
    @Nullable
    Line hungry() {
        boolean full = known.size() >= limits.messages() || bytes >= limits.bytes();
        return hungry.isEmpty() || full ? null : hungry.iterator().next();
    }

    Queue.Room room(Line line) {
        return new Queue.Room(limits.lineMessages() - line.rows.size(), limits.lineBytes() - line.bytes);
    }

    /** Takes a page of the line's own key. It has caught up once it reaches the scan's cursor. */
    void feed(Line line, Queue.Page page, long cursor, long now) {
        hungry.remove(line);
        page.rows().stream().filter(row -> !known.contains(row.position())).forEach(row -> append(line, row, now));
        line.reached = page.reached();
        line.behind = page.reached() < cursor;
        tidy(line);
    }

    /** Forgets all that isn't in flight, for a scan from the start on these lanes. */
    void reset(int newLanes) {
        lanes = newLanes;
        ready.forEach(line -> trim(line, 0));
        waiting.forEach(line -> trim(line, 0));
        List.of(ready, waiting, hungry).forEach(Collection::clear);
        held = new HeldTopics(this::pause);
        retriesInDoubt = false;
        lines.clear();
        for (Line line : busy.values()) {
            trim(line, 1);
            if (line.key != null) {
                lines.put(line.key, line);
            }
        }
    }

    // Sending.

    /** Nanoseconds until {@link #take} may have something: zero if now, and {@link Long#MAX_VALUE} if never. */
    long untilReady(long now) {
        while (!waiting.isEmpty() && waiting.peek().due <= now) {
            ready.add(waiting.remove());
        }
        while (!ready.isEmpty()) {
            long until = held.until(ready.getFirst().head().topic());
            if (until <= now) {
                return 0;
            }
            schedule(ready.remove(), until, now);
        }
        return waiting.isEmpty() ? Long.MAX_VALUE : waiting.peek().due - now;
    }

    /** The line whose head is now in flight. */
    @Nullable
    Line take(long now) {
        if (untilReady(now) > 0) {
            return null;
        }
        Line line = ready.remove();
        busy.put(line.head().position(), line);
        held.trying(line.head().topic(), now);
        return line;
    }

    void delivered(Line line, long now) {
        delivered++;
        lift(line);
        results.delivered().add(line.head());
        advance(line, now);
    }

    /** Returns the wait before the next attempt, or null if the message is to be parked. */
    @Nullable
    Duration failed(Line line, Outcome.Failed failure, long now) {
        lift(line);
        line.attempts++;
        if (failure.permanent() || line.attempts >= policy.maxAttempts()) {
            results.parks().add(new Queue.Park(line.head(), line.attempts, failure));
            return null;
        }
        Duration wait = policy.retry().next(line.attempts, line.lastWait, random);
        line.lastWait = wait;
        results.retries().add(new Queue.Retry(line.head(), line.attempts, wait.toMillis()));
        retry(line, now + wait.toNanos(), now);
        return wait;
    }

    /** Returns false if others got through since this message last met an outage: then it is no sign of one. */
    boolean unavailable(Line line, long now) {
        boolean general = line.outages == 0 || line.deliveredAtOutage == delivered;
        outage = general;
        line.outages = Math.min(line.outages + 1, 1000);
        line.deliveredAtOutage = delivered;
        retry(line, now + pause(line.outages), now);
        return general;
    }

    /** Returns whether that is news. */
    boolean unroutable(Line line, long now) {
        String topic = line.head().topic();
        outage = false;
        boolean news = held.hold(topic, now);
        retry(line, held.until(topic), now);
        return news;
    }

    // Recording.

    int unrecorded() {
        return results.size();
    }

    Results takeResults() {
        Results taken = results;
        results = new Results();
        return taken;
    }

    /** The database has these results. A line goes on after its dead letter, or waits for it in the table. */
    void recorded(Results recorded, boolean goOn, long now) {
        recorded.delivered().forEach(row -> known.remove(row.position()));
        for (Queue.Park park : recorded.parks()) {
            Line line = busy.remove(park.row().position());
            if (line != null && goOn) {
                advance(line, now);
            } else if (line != null) {
                drop(line);
            }
            known.remove(park.row().position());
        }
    }

    boolean isEmpty() {
        return known.isEmpty() && hungry.isEmpty() && !isStale();
    }

    /** The lanes on which something is, or may go, in flight. */
    int lanesInUse() {
        int inUse = lanes;
        for (Line line : busy.values()) {
            inUse |= line.head().lane();
        }
        for (Row row : results.delivered()) {
            inUse |= row.lane();
        }
        return inUse;
    }

    private boolean hasRoom(int page) {
        return known.size() + page <= limits.messages() && bytes <= limits.bytes() * 3 / 4;
    }

    private boolean isLarge(Line line) {
        return line.rows.size() > limits.messages() / FEW_KEYS || line.bytes > limits.bytes() / FEW_KEYS;
    }

    private void cut(Line line) {
        while (line.rows.size() > limits.lineMessages() || line.bytes - lastBytes(line) >= limits.lineBytes()) {
            line.reached = forgetLast(line).position() - 1;
            line.behind = true;
        }
    }

    private static int lastBytes(Line line) {
        return line.rows.isEmpty() ? 0 : line.rows.getLast().bytes();
    }

    private void evict() {
        Predicate<Row> eviction = held.eviction();
        for (Collection<Line> queued : List.of(ready, waiting)) {
            List<Line> all = List.copyOf(queued);
            queued.clear();
            for (Line line : all) {
                if (eviction.test(line.head())) {
                    drop(line);
                } else {
                    queued.add(line);
                }
            }
        }
    }

    private void lift(Line line) {
        outage = false;
        held.lift(line.head().topic());
    }

    private void append(Line line, Row row, long now) {
        known.add(row.position());
        bytes += row.bytes();
        line.bytes += row.bytes();
        line.rows.add(row);
        if (line.rows.size() == 1) {
            begin(line, now);
        }
    }

    private void advance(Line line, long now) {
        Row done = line.rows.remove();
        busy.remove(done.position());
        bytes -= done.bytes();
        line.bytes -= done.bytes();
        if (!line.rows.isEmpty()) {
            begin(line, now);
        }
        tidy(line);
    }

    private void begin(Line line, long now) {
        line.attempts = line.head().attempts();
        line.outages = 0;
        line.inDoubt = false;
        line.lastWait = Duration.ZERO;
        schedule(line, now + Duration.ofMillis(line.head().waitMillis()).toNanos(), now);
    }

    private void retry(Line line, long due, long now) {
        busy.remove(line.head().position());
        if ((line.head().lane() & lanes) == 0) {
            drop(line);
        } else {
            retriesInDoubt |= line.inDoubt;
            schedule(line, due, now);
        }
    }

    private void schedule(Line line, long due, long now) {
        line.due = due;
        (due <= now ? ready : waiting).add(line);
    }

    private void tidy(Line line) {
        if (!line.behind && line.rows.isEmpty()) {
            lines.remove(line.key);
        } else if (line.behind
                && line.rows.size() <= limits.lineMessages() / 2
                && line.bytes <= limits.lineBytes() / 2) {
            hungry.add(line);
        }
    }

    private void drop(Line line) {
        trim(line, 0);
        hungry.remove(line);
        tidy(line);
    }

    private void trim(Line line, int keep) {
        line.behind = false;
        while (line.rows.size() > keep) {
            forgetLast(line);
        }
    }

    private Row forgetLast(Line line) {
        Row row = line.rows.removeLast();
        known.remove(row.position());
        bytes -= row.bytes();
        line.bytes -= row.bytes();
        return row;
    }

    private long pause(int round) {
        Backoff schedule = policy.reconnect();
        Duration wait = schedule.next(round, schedule.base(round), random);
        return Math.max(wait.toNanos(), Policy.SHORTEST_PROBE_WAIT.toNanos());
    }
}
