package dev.rideout.http.call;

import dev.rideout.Clock;
import dev.rideout.http.balance.Origin;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Gets an origin new connections. Neither library can evict one HTTP/2 connection without failing its other streams, so
 * the origin moves to a pool that it has never used. Origins share the newest pool, and all the failures of one pool
 * cause one move.
 *
 * @param <P> whatever owns a set of connections
 */
public final class Pools<P> {
    static final int MOST_IN_USE = 8;
    static final int MOST_ALIVE = 64;
    static final int BURST = 8;
    private static final long PACE = Duration.ofSeconds(1).toNanos();

    private final Clock clock;
    private final Supplier<P> factory;
    private final Consumer<P> retire;
    private final Predicate<P> ended;
    private final Pool first;
    private final ReentrantLock lock = new ReentrantLock();
    private final Map<Origin, Pool> moved = new LinkedHashMap<>(16, 0.75f, true);
    private final Deque<Pool> inUse = new ArrayDeque<>();
    /** Weak, because JDK 17 ends a client only when it is collected. */
    private final List<WeakReference<P>> made = new ArrayList<>();

    private long paidUntil;
    private boolean frozen;

    /** {@code retire} lets a pool finish its work and end; it is never given {@code first}. */
    public Pools(P first, Supplier<P> factory, Consumer<P> retire, Predicate<P> ended, Clock clock) {
        this.first = new Pool(first);
        this.factory = factory;
        this.retire = retire;
        this.ended = ended;
        this.clock = clock;
        paidUntil = clock.nanoTime();
    }

    /** The pool for a hop to this origin. */
    public Lease lease(Origin origin) {
        lock.lock();
        try {
            Pool pool = moved.getOrDefault(origin, first);
            pool.leases++;
            return new Lease(origin, pool);
        } finally {
            lock.unlock();
        }
    }

    /** Makes no more pools, and returns all that are alive. */
    public List<P> freeze() {
        lock.lock();
        try {
            frozen = true;
            return Stream.concat(
                            Stream.of(first.value),
                            made.stream().map(WeakReference::get).filter(Objects::nonNull))
                    .toList();
        } finally {
            lock.unlock();
        }
    }

    private void move(Origin origin, Pool from) {
        if (frozen || !moved.getOrDefault(origin, first).equals(from)) {
            return;
        }
        if (inUse.isEmpty() || inUse.getLast().equals(from)) {
            if (!mayMakeAnother()) {
                return;
            }
            P fresh = factory.get();
            made.add(new WeakReference<>(fresh));
            inUse.add(new Pool(fresh));
        }
        Pool newest = inUse.getLast();
        moved.put(origin, newest);
        if (moved.size() > Upstreams.MOST_ORIGINS) {
            moved.remove(moved.keySet().iterator().next());
        }
        List.copyOf(inUse).stream().filter(pool -> !moved.containsValue(pool)).forEach(this::drop);
        if (inUse.size() > MOST_IN_USE) {
            Pool oldest = inUse.getFirst();
            moved.replaceAll((any, pool) -> pool.equals(oldest) ? newest : pool);
            drop(oldest);
        }
    }

    private boolean mayMakeAnother() {
        long now = clock.nanoTime();
        long owed = Math.max(0, paidUntil - now);
        if (owed > (BURST - 1) * PACE) {
            return false;
        }
        made.removeIf(reference -> {
            P pool = reference.get();
            return pool == null || ended.test(pool);
        });
        if (made.size() >= MOST_ALIVE) {
            return false;
        }
        paidUntil = now + owed + PACE;
        return true;
    }

    private void drop(Pool pool) {
        inUse.remove(pool);
        pool.dropped = true;
        pool.retireIfIdle();
    }

    private final class Pool {
        final P value;
        int leases;
        boolean dropped;

        Pool(P value) {
            this.value = value;
        }

        void retireIfIdle() {
            if (dropped && leases == 0) {
                retire.accept(value);
            }
        }
    }

    /** Keeps a pool from retiring until a hop has its headers or has failed. It must be ended, once. */
    public final class Lease {
        private final Origin origin;
        private final Pool pool;

        private Lease(Origin origin, Pool pool) {
            this.origin = origin;
            this.pool = pool;
        }

        public P pool() {
            return pool.value;
        }

        /** Ends the lease. If its connection is in doubt, later hops to the origin get another pool. */
        public void end(boolean spoiled) {
            lock.lock();
            try {
                pool.leases--;
                pool.retireIfIdle();
                if (spoiled) {
                    move(origin, pool);
                }
            } finally {
                lock.unlock();
            }
        }
    }
}
