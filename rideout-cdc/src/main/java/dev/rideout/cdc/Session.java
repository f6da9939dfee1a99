package dev.rideout.cdc;

import dev.rideout.outbox.Source;
import dev.rideout.spi.Causes;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One stream, from its start to its first failure. Heartbeats go in through the outbox's own connections and must come
 * out of the stream, which shows that it has begun, is alive, keeps up and follows the right server. They also give
 * PostgreSQL's slot something to advance to while the outbox is idle.
 */
final class Session {
    static final Duration LONGEST_START = Duration.ofSeconds(60);

    private static final Duration WHILE_STARTING = Duration.ofMillis(200);

    private final ChangeLog log;
    private final Pace pace;
    private final Source.Watcher watcher;
    private final Outstanding outstanding;
    private final Change.Beat beat = new Change.Beat(UUID.randomUUID().toString());
    private final CountDownLatch ended = new CountDownLatch(1);
    private volatile long heardAt = System.nanoTime();
    private volatile boolean heard;
    private volatile boolean live;
    private @Nullable Engine started;

    /** Only the heartbeat's thread uses these: the doubt being settled, and the transactions that it waits for. */
    private OptionalLong doubt = OptionalLong.empty();

    private @Nullable Set<String> stragglers;

    Session(ChangeLog log, Pace pace, Source.Watcher watcher) {
        this.log = log;
        this.pace = pace;
        this.watcher = watcher;
        outstanding = new Outstanding(watcher);
    }

    /** Returns when the stream has ended. A heartbeat can block for as long as the database is away, hence the executor. */
    void run(ChangeLog.Tap tap, ExecutorService heart) throws InterruptedException {
        heardAt = System.nanoTime();
        Engine engine = new Engine(
                log.schema(),
                tap,
                pace,
                this::receive,
                failure -> end(
                        failure == null ? "the stream ended" : "the stream failed with " + Follower.describe(failure)));
        engine.start();
        started = engine;
        Future<?> beating = heart.submit(() -> pulse(engine));
        try {
            while (!ended.await(pace.interval().toNanos(), TimeUnit.NANOSECONDS)) {
                boolean running = heard;
                long silence = System.nanoTime() - heardAt;
                if (!running && silence > LONGEST_START.toNanos()) {
                    end("no heartbeat came through; does the URL's server log the outbox's schema?");
                } else if (running && silence > pace.timeout().toNanos()) {
                    end("the stream has gone silent, or lags");
                } else if (running && !log.attend(tap)) {
                    end("the connection to the server was lost");
                }
            }
        } catch (SQLException e) {
            end(Follower.reason(e));
        } finally {
            end(null);
            beating.cancel(false);
            engine.stop();
        }
    }

    /** Returns whether the engine has ended, which can be long after {@link #run} has returned. */
    boolean awaitEngine(Duration longest) throws InterruptedException {
        return started == null || started.awaitEnd(longest);
    }

    boolean wasLive() {
        return live;
    }

    /** Without a reason, it raises no alert. Only the first call counts. */
    synchronized void end(@Nullable String reason) {
        if (ended.getCount() > 0) {
            ended.countDown();
            outstanding.end();
            if (reason != null) {
                watcher.lost(reason);
            }
        }
    }

    private void receive(List<Change> changes) {
        outstanding.apply(changes);
        if (changes.contains(beat)) {
            heardAt = System.nanoTime();
            heard = true;
        }
    }

    private Void pulse(Engine engine) throws InterruptedException {
        Duration pause = Duration.ZERO;
        while (!ended.await(pause.toNanos(), TimeUnit.NANOSECONDS)) {
            try {
                if (engine.hasStarted()) {
                    beat();
                }
            } catch (SQLException | RuntimeException e) {
                // If it goes on, the silence ends the stream.
                Follower.LOG.debug("A heartbeat failed with {}", Causes.describe(e));
            }
            boolean starting = !live && stragglers == null && WHILE_STARTING.compareTo(pace.interval()) < 0;
            pause = starting ? WHILE_STARTING : pace.interval();
        }
        return null;
    }

    /** A doubt is settled by a commit that follows it, and the end of the stragglers of that moment. */
    private void beat() throws SQLException {
        // Until a heartbeat has come through, the stream's first position may still lie ahead.
        if (heard && doubt.isEmpty()) {
            doubt = outstanding.doubt();
        }
        watcher.beat(beat.token());
        if (doubt.isEmpty()) {
            return;
        }
        Set<String> left = new HashSet<>(log.stragglers());
        if (stragglers != null) {
            left.retainAll(stragglers);
        }
        stragglers = left;
        if (left.isEmpty()) {
            outstanding.settle(doubt.getAsLong());
            doubt = OptionalLong.empty();
            stragglers = null;
            announce();
        }
    }

    private synchronized void announce() {
        if (!live && ended.getCount() > 0) {
            live = true;
            Follower.LOG.info("The relay reads the log of {}, and no longer polls.", log.schema());
            watcher.restored("the relay reads the log again, and no longer polls");
        }
    }
}
