package dev.rideout.outbox.relay;

import dev.rideout.Clock;
import dev.rideout.outbox.store.Claim;
import dev.rideout.outbox.store.Lanes;
import dev.rideout.outbox.store.Queue;
import dev.rideout.outbox.store.Row;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;

/** One destination's tables in memory. Each method does what one of the relay's transactions does in SQL. */
final class SimulatedTable {
    /** Told of what the simulation checks. */
    interface Audit {
        void deleted(Row row);

        void failed(Row row, int attempts, boolean parked);

        void claimLost(int relay);

        void released();
    }

    private record Stored(Row row, int attempts, long due) {}

    private record Holder(int lanes, long beat, long expires) {}

    private final Clock clock;
    private final Duration lease;
    private final Audit audit;
    private final TreeMap<Long, Stored> pending = new TreeMap<>();
    private final TreeMap<Long, Row> dead = new TreeMap<>();
    private final Map<Integer, Holder> claims = new LinkedHashMap<>();
    private long epoch;
    private long reach;

    SimulatedTable(Clock clock, Duration lease, Audit audit) {
        this.clock = clock;
        this.lease = lease;
        this.audit = audit;
    }

    long reach() {
        return reach;
    }

    Row add(String topic, String key, int bytes) {
        reach++;
        int hash = key == null ? (int) reach : key.hashCode() & Integer.MAX_VALUE;
        Row row = new Row(reach, hash, bytes, 0, 0, Long.toString(reach), topic, key, null, 0, null, new byte[0]);
        pending.put(reach, new Stored(row, 0, 0));
        return row;
    }

    boolean isPending(long position) {
        return pending.containsKey(position);
    }

    List<Row> deadLetters() {
        return List.copyOf(dead.values());
    }

    /** An operator retries or discards a dead letter. */
    void unpark(Row row, boolean retry) {
        dead.remove(row.position());
        if (retry) {
            pending.put(row.position(), new Stored(row, 0, 0));
        }
        epoch++;
        reach++;
    }

    boolean holds(int relay, Row row) {
        Holder holder = claims.get(relay);
        return holder != null && (holder.lanes() & row.lane()) != 0 && holder.expires() >= clock.nanoTime();
    }

    boolean hasRows(long upTo) {
        return !pending.isEmpty() && pending.firstKey() <= upTo;
    }

    Claim.Renewal renew(int relay, long beat, int inUse) {
        for (int other : List.copyOf(claims.keySet())) {
            if (other != relay && claims.get(other).expires() < clock.nanoTime()) {
                claims.remove(other);
                audit.claimLost(other);
            }
        }
        Holder own = claims.remove(relay);
        int others = claims.values().stream().mapToInt(Holder::lanes).reduce(0, (a, b) -> a | b);
        boolean alone = claims.isEmpty();
        Lanes lanes = Lanes.share(own == null ? 0 : own.lanes() & inUse, others, claims.size() + 1);
        claims.put(relay, new Holder(lanes.claimed(), beat + 1, clock.nanoTime() + lease.toNanos()));
        return new Claim.Renewal(lanes, epoch, own != null && own.beat() == beat, alone);
    }

    Optional<List<Queue.Park>> record(int relay, long beat, Window.Results results) {
        for (Row row : results.delivered()) {
            if (pending.remove(row.position()) != null) {
                audit.deleted(row);
            }
        }
        Holder own = claims.get(relay);
        if (own == null || own.beat() != beat) {
            return Optional.empty();
        }
        claims.put(relay, new Holder(own.lanes(), beat + 1, own.expires()));
        for (Queue.Retry retry : results.retries()) {
            long due = clock.nanoTime() + retry.waitMillis() * 1_000_000;
            pending.computeIfPresent(retry.row().position(), (at, old) -> new Stored(old.row(), retry.attempts(), due));
            audit.failed(retry.row(), retry.attempts(), false);
        }
        List<Queue.Park> parked = new ArrayList<>();
        for (Queue.Park park : results.parks()) {
            Stored stored = pending.remove(park.row().position());
            if (stored != null) {
                dead.put(stored.row().position(), stored.row());
                audit.failed(stored.row(), park.attempts(), true);
            }
            if (dead.containsKey(park.row().position())) {
                parked.add(park);
            }
        }
        return Optional.of(parked);
    }

    Optional<Queue.Page> read(Predicate<Row> wanted, long after, long upTo, Queue.Room room, long expectedEpoch) {
        if (expectedEpoch != epoch) {
            return Optional.empty();
        }
        List<Row> rows = new ArrayList<>();
        long bytes = 0;
        for (Stored stored :
                pending.subMap(Math.min(after, upTo), false, upTo, true).values()) {
            Row row = stored.row();
            if (wanted.test(row) && !isBehindDeadLetter(row)) {
                if (rows.size() == room.messages() || bytes >= room.bytes()) {
                    return Optional.of(new Queue.Page(rows, row.position() - 1));
                }
                long wait = stored.due() == 0 ? 0 : (stored.due() - clock.nanoTime()) / 1_000_000;
                rows.add(new Row(
                        row.position(),
                        row.keyHash(),
                        row.bytes(),
                        stored.attempts(),
                        wait,
                        row.id(),
                        row.topic(),
                        row.key(),
                        null,
                        0,
                        null,
                        row.payload()));
                bytes += row.bytes();
            }
        }
        return Optional.of(new Queue.Page(rows, upTo));
    }

    private boolean isBehindDeadLetter(Row row) {
        return row.key() != null
                && dead.values().stream().anyMatch(letter -> row.key().equals(letter.key()));
    }

    void release(int relay) {
        audit.released();
        claims.remove(relay);
    }
}
