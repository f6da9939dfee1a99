package dev.rideout.cdc;

import dev.rideout.Backoff;
import dev.rideout.Policy;
import dev.rideout.outbox.Source;
import dev.rideout.spi.Causes;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps a stream going for one relay: whatever ended the last, the next starts afresh, after a backoff. */
final class Follower implements Source.Feed {
    static final Logger LOG = LoggerFactory.getLogger("dev.rideout.cdc");

    /** For a server that is away or unfit, which costs one login to find out. */
    private static final Backoff RECONNECT = backoff("2s");

    /** For a stream that fails, which costs a new slot and some pages of Debezium's log. */
    private static final Backoff RESTART = backoff("5m");

    private static final Duration STEADY = Duration.ofMinutes(1);
    private static final Duration LONGEST_CLOSE = Duration.ofSeconds(5);
    private static final int RELEASE_ATTEMPTS = 100;

    private final ChangeLog log;
    private final Pace pace;
    private final Source.Watcher watcher;
    private final CountDownLatch closed = new CountDownLatch(1);
    private final Thread thread = daemon("follower", this::run);
    private final ScheduledThreadPoolExecutor heart =
            new ScheduledThreadPoolExecutor(1, work -> daemon("heartbeat", work));
    private volatile @Nullable Session session;
    private int refusals;
    private int restarts;
    private boolean ownsSlot;
    private @Nullable Long standingBySince;
    private String lastComplaint = "";

    private Follower(ChangeLog log, Pace pace, Source.Watcher watcher) {
        this.log = log;
        this.pace = pace;
        this.watcher = watcher;
        heart.setRemoveOnCancelPolicy(true);
    }

    static Follower start(ChangeLog log, Pace pace, Source.Watcher watcher) {
        Follower follower = new Follower(log, pace, watcher);
        follower.thread.start();
        return follower;
    }

    static Thread daemon(String name, Runnable work) {
        Thread thread = new Thread(work, "rideout-cdc-" + name);
        thread.setDaemon(true);
        return thread;
    }

    /** Never a driver's or Debezium's words, which may quote a row. */
    static String describe(Throwable failure) {
        List<Throwable> chain = Causes.chain(failure);
        return Causes.describe(chain.stream()
                .filter(SQLException.class::isInstance)
                .findFirst()
                .orElse(chain.get(chain.size() - 1)));
    }

    static String reason(Throwable failure) {
        return failure instanceof Unfit ? String.valueOf(failure.getMessage()) : describe(failure);
    }

    @Override
    public void close() {
        closed.countDown();
        Session running = session;
        if (running != null) {
            running.end(null);
        }
        try {
            thread.join(LONGEST_CLOSE.toMillis());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void run() {
        try {
            Duration pause = Duration.ZERO;
            while (!closed.await(pause.toNanos(), TimeUnit.NANOSECONDS)) {
                pause = attempt();
            }
            if (ownsSlot) {
                Session last = session;
                if (last != null && !last.awaitEngine(Duration.ZERO)) {
                    // The process may not outlast the engine. And one that is still starting makes the slot again.
                    release();
                    last.awaitEngine(Session.LONGEST_START);
                }
                release();
            }
        } catch (InterruptedException e) {
            watcher.lost("its thread was interrupted");
        } finally {
            heart.shutdown();
        }
    }

    /** Returns how long to wait before the next. */
    private Duration attempt() throws InterruptedException {
        try {
            Optional<ChangeLog.Tap> tap = log.tap();
            refusals = 0;
            // A slot that is in use may be held by this relay's last stream.
            ownsSlot |= tap.isPresent();
            return tap.isPresent() ? follow(tap.get()) : standBy();
        } catch (SQLException | RuntimeException | Error e) {
            standingBySince = null;
            complain(e);
            refusals = Math.min(refusals + 1, 1000);
            return e instanceof SQLException ? next(RECONNECT, refusals) : restart();
        }
    }

    private Duration follow(ChangeLog.Tap tap) throws InterruptedException {
        standingBySince = null;
        lastComplaint = "";
        long began = System.nanoTime();
        Session next = new Session(log, pace, watcher);
        session = next;
        try (Link link = tap.link()) {
            if (closed.getCount() > 0) {
                next.run(tap, heart);
            }
        }
        if (next.wasLive() && System.nanoTime() - began > STEADY.toNanos()) {
            restarts = 0;
        }
        return restart();
    }

    private Duration restart() {
        restarts = Math.min(restarts + 1, 1000);
        return next(RESTART, restarts);
    }

    private Duration standBy() {
        long now = System.nanoTime();
        if (standingBySince == null) {
            standingBySince = now;
            LOG.info("The slot of {} is in use. This relay polls until it is free.", log.schema());
        } else if (now - standingBySince > 2 * pace.patience().toNanos()) {
            // By now the server would have ended a dead stream of this relay's own.
            ownsSlot = false;
            watcher.restored("another relay reads the log");
        }
        return pace.interval();
    }

    private void complain(Throwable failure) {
        if (closed.getCount() == 0) {
            return;
        }
        String reason = reason(failure);
        watcher.lost(reason);
        // The alert may have been raised for an outage, and not for what now needs a person.
        if (failure instanceof Unfit && !reason.equals(lastComplaint)) {
            lastComplaint = reason;
            LOG.warn("{}", reason);
        }
    }

    /** A slot that nobody reads would keep WAL. The server takes a moment to notice that its reader has gone. */
    private void release() throws InterruptedException {
        try {
            for (int i = 0; i < RELEASE_ATTEMPTS && !log.release(); i++) {
                Thread.sleep(100);
            }
        } catch (SQLException e) {
            LOG.warn("The slot of {} may be left, after {}; see: rideout outbox drop-slot", log.schema(), describe(e));
        }
    }

    private static Backoff backoff(String longest) {
        return Policy.of(Map.of("reconnect.initial-delay", "200ms", "reconnect.max-delay", longest))
                .reconnect();
    }

    private static Duration next(Backoff backoff, int attempt) {
        return backoff.next(attempt, Duration.ZERO, ThreadLocalRandom.current());
    }
}
