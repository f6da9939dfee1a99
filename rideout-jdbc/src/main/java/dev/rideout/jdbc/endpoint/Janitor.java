package dev.rideout.jdbc.endpoint;

import dev.rideout.jdbc.dialect.Backend;
import dev.rideout.spi.Causes;
import dev.rideout.spi.Deadline;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Cleans up in the background, over a short connection of its own: it sweeps the guard's table while commits fill it, and
 * ends backends whose clients left without recovering. It has no timer, so an idle application costs nothing.
 */
public final class Janitor {
    static final Duration SWEEP_INTERVAL = Duration.ofMinutes(1);
    private static final int MAX_ABANDONED = 1024;
    private static final Logger LOG = LoggerFactory.getLogger(Janitor.class);

    private final Endpoint endpoint;
    private final Queue<Backend> abandoned = new ArrayBlockingQueue<>(MAX_ABANDONED);
    private final AtomicBoolean working = new AtomicBoolean();
    private final Sweeper sweeper;

    Janitor(Endpoint endpoint) {
        this.endpoint = endpoint;
        this.sweeper = new Sweeper(endpoint);
    }

    /** Goes by the database's own record, so that processes too short-lived to wait an interval still sweep. */
    void lastSwept(Duration ago) {
        sweeper.lastSwept(ago);
    }

    /** Called after each commit that left a marker. */
    public void marked() {
        if (sweeper.isDue()) {
            start();
        }
    }

    /** Takes over a backend that may still hold locks. */
    public void bury(Backend backend) {
        if (!backend.id().isEmpty() && abandoned.offer(backend)) {
            start();
        }
    }

    /** Called when the server has answered a new connection. */
    void reachable() {
        if (!abandoned.isEmpty()) {
            start();
        }
    }

    void endAbandoned(Link link) throws SQLException {
        for (Backend backend = abandoned.peek(); backend != null; backend = abandoned.peek()) {
            endpoint.end(link, backend);
            abandoned.remove(backend);
        }
    }

    private void start() {
        if (!working.get() && working.compareAndSet(false, true)) {
            endpoint.clock().execute(this::work);
        }
    }

    private void work() {
        boolean sweep = sweeper.isDue();
        boolean finished = false;
        try (Link link = endpoint.openAside(
                Deadline.after(endpoint.clock(), endpoint.policy().deadline()))) {
            endAbandoned(link);
            if (sweep) {
                sweeper.sweep(link);
            }
            finished = true;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (SQLException | RuntimeException e) {
            LOG.debug("{}: clean-up failed with {}, and is left for later", endpoint.name(), Causes.describe(e));
            if (sweep) {
                sweeper.failed(e);
            }
        } finally {
            working.set(false);
        }
        if (finished) {
            reachable();
        }
    }
}
