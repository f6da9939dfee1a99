package dev.rideout.outbox.relay;

import dev.rideout.Backoff;
import dev.rideout.Clock;
import dev.rideout.Policy;
import dev.rideout.spi.Causes;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A thread that repeats a step until the step says stop. After a failure it backs off, and keeps the log short. */
public final class Loop {
    static final Logger LOG = LoggerFactory.getLogger("dev.rideout.outbox");

    /** Above half a second, within which HikariCP would hand out the same broken connection again, unchecked. */
    private static final Backoff BACKOFF =
            Policy.builder().reconnectMaxDelay(Duration.ofSeconds(1)).build().reconnect();

    private static final long LEAST_GRACE = Duration.ofSeconds(2).toNanos();
    private static final long NANOS_BETWEEN_LINES = Duration.ofMinutes(10).toNanos();

    /** Returns false to end the loop. */
    public interface Step {
        boolean run() throws SQLException, InterruptedException;
    }

    private final String name;
    private final Step step;
    private final Clock clock;
    private final Logger log;
    private final Thread thread;
    private volatile boolean abandoned;

    public Loop(String name, Step step) {
        this(name, step, Clock.system(), LOG);
    }

    Loop(String name, Step step, Clock clock, Logger log) {
        this.clock = clock;
        this.log = log;
        this.name = name;
        this.step = step;
        thread = new Thread(this::run, "rideout-" + name.replace(' ', '-'));
        thread.setDaemon(true);
    }

    public void start() {
        thread.start();
    }

    /**
     * Waits for the step to say stop, and interrupts it when {@link System#nanoTime} reaches the deadline. It always gets
     * two seconds, since an interrupt during file I/O closes an embedded H2 for the whole application.
     */
    public void finish(long deadline) {
        long end = System.nanoTime() + Math.max(LEAST_GRACE, deadline - System.nanoTime());
        boolean interrupted = false;
        while (thread.isAlive() && end - System.nanoTime() > 0) {
            try {
                TimeUnit.NANOSECONDS.timedJoin(thread, end - System.nanoTime());
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        abandoned = true;
        thread.interrupt();
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    void run() {
        int failures = 0;
        long quietUntil = clock.nanoTime();
        boolean reported = false;
        try {
            while (!abandoned) {
                try {
                    if (!step.run()) {
                        return;
                    }
                    if (reported) {
                        log.info("{} works again", name);
                    }
                    reported = false;
                    failures = 0;
                } catch (SQLException | RuntimeException | Error e) {
                    // A thread that died would leave a relay that looks alive and delivers nothing.
                    failures = Math.min(failures + 1, 1000);
                    if (!abandoned && clock.nanoTime() - quietUntil >= 0) {
                        log.warn("{} failed with {}. Nothing is lost, and it keeps trying.", name, Causes.describe(e));
                        quietUntil = clock.nanoTime() + NANOS_BETWEEN_LINES;
                        reported = true;
                    }
                    log.debug("{} failed at {}", name, e.getStackTrace());
                    clock.sleep(BACKOFF.next(failures, Duration.ZERO, ThreadLocalRandom.current()));
                }
            }
        } catch (InterruptedException e) {
            log.debug("{} was stopped", name);
        }
    }
}
