package dev.rideout.http.call;

import dev.rideout.Clock;
import dev.rideout.http.balance.Origin;
import java.io.UncheckedIOException;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Gets an origin new connections. Neither library can evict one HTTP/2 connection without failing its other streams, so
 * the origin moves to a pool that it has never used. Origins share the newest pool, and all the failures of one pool
 * cause one move. A pool that reaches the maximum age is left by all its origins, since their names may have moved.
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
    private final long maxAge;
    private final P first;
    private final ReentrantLock lock = new ReentrantLock();
    private final Map<Origin, Pool> moved = new LinkedHashMap<>(16, 0.75f, true);
    private final Deque<Pool> inUse = new ArrayDeque<>();
    /** Weak, so that a pool whose last response is never closed can still be collected. */
    private final List<WeakReference<P>> made = new ArrayList<>();

    /** The pool of the origins that have not moved. */
    private Pool usual;

    private long paidUntil;
    private boolean frozen;

    /** {@code retire} ends a pool that has no work left, and will get none. */
    public Pools(P first, Supplier<P> factory, Consumer<P> retire, Predicate<P> ended, Duration maxAge, Clock clock) {
        this.first = first;
        this.factory = factory;
        this.retire = retire;
        this.ended = ended;
        this.maxAge = maxAge.toNanos();
        this.clock = clock;
        paidUntil = clock.nanoTime();
        usual = new Pool(first);
    }

    /** The pool for a hop to this origin: if possible one within the maximum age, and made no earlier than given. */
    public Lease lease(Origin origin, OptionalLong since) {
        lock.lock();
        try {
            Pool aged = poolOf(origin);
            if (aged.madeBefore(oldestAllowed())) {
                successor(aged, oldestAllowed()).ifPresent(next -> replace(aged, next));
            }
            if (since.isPresent() && poolOf(origin).madeBefore(since.getAsLong())) {
                move(origin, since.getAsLong());
            }
            Pool pool = poolOf(origin);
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
                            Stream.of(first),
                            made.stream().map(WeakReference::get).filter(Objects::nonNull))
                    .toList();
        } finally {
            lock.unlock();
        }
    }

    private Pool poolOf(Origin origin) {
        return moved.getOrDefault(origin, usual);
    }

    private long oldestAllowed() {
        return clock.nanoTime() - maxAge;
    }

    private void move(Origin origin, long since) {
        successor(poolOf(origin), since).ifPresent(next -> {
            moved.put(origin, next);
            if (moved.size() > Upstreams.MOST_ORIGINS) {
                moved.remove(moved.keySet().iterator().next());
            }
            List.copyOf(inUse).stream()
                    .filter(pool -> !pool.equals(usual) && !moved.containsValue(pool))
                    .forEach(this::drop);
        });
    }

    /** The newest pool, which no origin of {@code left} has used. It is made now if the newest won't do. */
    private Optional<Pool> successor(Pool left, long since) {
        Pool newest = inUse.peekLast();
        if (frozen) {
            return Optional.empty();
        } else if (newest != null && !newest.equals(left) && !newest.madeBefore(since)) {
            return Optional.of(newest);
        } else if (!mayMakeAnother()) {
            return Optional.empty();
        }
        Pool fresh;
        try {
            fresh = new Pool(factory.get());
        } catch (UncheckedIOException e) {
            // The process is out of file descriptors, but the old connections may still work.
            return Optional.empty();
        }
        made.add(new WeakReference<>(fresh.value));
        inUse.add(fresh);
        if (inUse.size() > MOST_IN_USE) {
            replace(inUse.getFirst(), fresh);
        }
        return Optional.of(fresh);
    }

    private void replace(Pool old, Pool next) {
        moved.replaceAll((any, pool) -> pool.equals(old) ? next : pool);
        if (usual.equals(old)) {
            usual = next;
        }
        drop(old);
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
        if (!pool.dropped) {
            inUse.remove(pool);
            pool.dropped = true;
            pool.retireIfIdle();
        }
    }

    private final class Pool {
        final P value;
        final long madeAt = clock.nanoTime();
        int leases;
        boolean dropped;

        Pool(P value) {
            this.value = value;
        }

        boolean madeBefore(long time) {
            return madeAt - time < 0;
        }

        void retireIfIdle() {
            if (dropped && leases == 0) {
                retire.accept(value);
            }
        }
    }

    /** Keeps a pool from retiring while a hop needs it. It must be ended, once. */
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
                if (spoiled && poolOf(origin).equals(pool)) {
                    move(origin, oldestAllowed());
                }
            } finally {
                lock.unlock();
            }
        }
    }
}
