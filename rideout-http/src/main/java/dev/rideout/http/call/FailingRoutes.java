package dev.rideout.http.call;

import dev.rideout.Clock;
import java.time.Duration;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Decides which routes an origin's circuit holds back while it is not closed. Those are the route whose failure the
 * circuit heard of last, and any with a run of failures of its own. After a run of transport failures it is all of them.
 */
final class FailingRoutes {
    static final int MOST_ROUTES = 256;
    /** This many failing addresses show that the fault lies with their pattern, and not with a few ids. */
    static final int ADDRESSES_TO_BLAME_PATTERN = 5;
    /** How long a failure is believed without another. */
    static final Duration MEMORY = Duration.ofSeconds(10);

    /** How an attempt stands to the origin's circuit. */
    enum Passage {
        /** It went through, and the circuit is closed. */
        CLOSED,
        /** It went through, and the circuit is not closed. */
        RECOVERING,
        BYPASSED
    }

    private final Clock clock;
    private final int longRun;
    private final AtomicLong responses = new AtomicLong();
    private final ReentrantLock lock = new ReentrantLock();
    private final Map<Integer, Failures> byPattern = new LinkedHashMap<>(16, 0.75f, true);
    /** False while there is nothing to forget, which spares a healthy origin's calls the lock. */
    private volatile boolean anyFailure;

    private @Nullable Failures lastCounted;
    private long failedAt;
    private long heldAt;
    private int unanswered;
    private boolean originDown;

    FailingRoutes(Clock clock, int longRun) {
        this.clock = clock;
        this.longRun = longRun;
        heldAt = clock.nanoTime() - MEMORY.toNanos();
    }

    /** A count of responses, to read as an attempt begins and give to {@link #lost}. */
    long responses() {
        return responses.get();
    }

    /** Takes a request that finds the circuit not closed, and says whether it may go round it. */
    boolean tryBypass(Route route) {
        lock.lock();
        try {
            long now = clock.nanoTime();
            Failures failures = byPattern.get(route.pattern());
            if (!originDown && (failures == null || !failures.covers(route) || failures.tryRelease(now))) {
                return true;
            }
            heldAt = now;
            return false;
        } finally {
            lock.unlock();
        }
    }

    /** Whether a route that is held back has been called lately, and so can be left to make the circuit's trial. */
    boolean heldRouteIsInUse() {
        lock.lock();
        try {
            return clock.nanoTime() - heldAt < MEMORY.toNanos();
        } finally {
            lock.unlock();
        }
    }

    void succeeded(Supplier<Route> asked, Passage passage) {
        responses.incrementAndGet();
        if (!anyFailure) {
            return;
        }
        Route route = asked.get();
        lock.lock();
        try {
            unanswered = 0;
            originDown &= passage != Passage.CLOSED;
            Failures failures = byPattern.get(route.pattern());
            if (failures != null && failures.covers(route)) {
                // A route that the circuit has let through stays with it, so that its load returns by the ramp.
                failures.run = 0;
                if (passage != Passage.RECOVERING) {
                    byPattern.remove(route.pattern());
                }
            }
            if (passage == Passage.CLOSED && clock.nanoTime() - failedAt >= MEMORY.toNanos()) {
                byPattern.clear();
            }
            anyFailure = originDown || !byPattern.isEmpty();
        } finally {
            lock.unlock();
        }
    }

    /** Takes a response that counts as a failure. It shows that the origin can be reached. */
    void answeredBadly(Route route, Passage passage) {
        responses.incrementAndGet();
        lock.lock();
        try {
            unanswered = 0;
            originDown = false;
            add(route, passage);
        } finally {
            lock.unlock();
        }
    }

    /** Takes a transport failure. If the origin answered another request meanwhile, the fault is the route's alone. */
    void lost(Route route, Passage passage, long responsesBefore) {
        lock.lock();
        try {
            if (responses.get() == responsesBefore) {
                unanswered = Math.min(unanswered, longRun - 1) + 1;
                originDown |= unanswered == longRun;
            }
            add(route, passage);
        } finally {
            lock.unlock();
        }
    }

    private void add(Route route, Passage passage) {
        failedAt = clock.nanoTime();
        Failures failures = byPattern.computeIfAbsent(route.pattern(), first -> new Failures());
        failures.add(route, failedAt);
        if (passage != Passage.BYPASSED) {
            lastCounted = failures;
            heldAt = failedAt;
        }
        // A route that has recovered must not wait for one that has not.
        byPattern.values().removeIf(other -> other.run == 0);
        if (byPattern.size() > MOST_ROUTES) {
            byPattern.remove(byPattern.keySet().iterator().next());
        }
        anyFailure = true;
    }

    /** The failures of one pattern. */
    private final class Failures {
        private final Set<Integer> addresses = new HashSet<>();
        private int run;
        private boolean hadLongRun;
        private long triedAt;

        void add(Route route, long now) {
            if (addresses.size() < ADDRESSES_TO_BLAME_PATTERN) {
                addresses.add(route.address());
            }
            run = Math.min(run, longRun - 1) + 1;
            hadLongRun |= run == longRun;
            triedAt = now;
        }

        boolean covers(Route route) {
            return addresses.size() == ADDRESSES_TO_BLAME_PATTERN || addresses.contains(route.address());
        }

        /** A busier route may take all of the circuit's trials, so each of the others gets one of its own now and then. */
        boolean tryRelease(long now) {
            if (equals(lastCounted)) {
                return false;
            }
            boolean trialDue = run > 0 && now - triedAt >= MEMORY.toNanos();
            if (trialDue) {
                triedAt = now;
            }
            return !hadLongRun || trialDue;
        }
    }
}
