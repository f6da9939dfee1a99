package dev.rideout.jdbc.endpoint;

import dev.rideout.CircuitState;
import dev.rideout.Clock;
import dev.rideout.spi.Deadline;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** Opens connections for Rideout's own use. They tell the circuit nothing, and leave an outage to its prober. */
final class SideConnections {
    private static final Duration LEAST_PAUSE = Duration.ofMillis(50);

    private final Endpoint endpoint;
    private final Clock clock;

    SideConnections(Endpoint endpoint) {
        this.endpoint = endpoint;
        this.clock = endpoint.clock();
    }

    Link open(Deadline deadline) throws SQLException, InterruptedException {
        SQLException failure = null;
        Duration pause = Duration.ZERO;
        for (int attempt = 1; endpoint.gate().state() != CircuitState.OPEN; attempt++) {
            if (!endpoint.isAway()) {
                try {
                    return attempt(deadline);
                } catch (Dialer.Unreachable e) {
                    failure = e.failure();
                }
            }
            pause = endpoint.policy()
                    .reconnect()
                    .next(attempt, pause, endpoint.gate().random());
            if (deadline.remaining().compareTo(pause.plus(LEAST_PAUSE)) <= 0) {
                break;
            }
            clock.sleep(pause.plus(LEAST_PAUSE));
        }
        throw notOpened(failure);
    }

    /** Connects on another thread, since drivers obey neither a deadline nor an interrupt while they do. */
    private Link attempt(Deadline deadline) throws SQLException, InterruptedException {
        CompletableFuture<Link> attempt = new CompletableFuture<>();
        clock.execute(() -> {
            try {
                Link link = endpoint.openInBackground();
                if (!attempt.complete(link)) {
                    link.close();
                }
            } catch (SQLException | RuntimeException e) {
                attempt.completeExceptionally(e);
            }
        });
        Clock.Task timeout =
                clock.schedule(deadline.remaining(), () -> attempt.completeExceptionally(new TimeoutException()));
        try {
            return clock.await(attempt);
        } catch (InterruptedException e) {
            if (!attempt.cancel(false) && !attempt.isCompletedExceptionally()) {
                attempt.join().close();
            }
            throw e;
        } catch (ExecutionException e) {
            throw e.getCause() instanceof Dialer.Busy busy
                    ? busy.failure()
                    : e.getCause() instanceof SQLException failure ? failure : notOpened(e.getCause());
        } finally {
            timeout.cancel();
        }
    }

    private SQLException notOpened(@Nullable Throwable cause) {
        return new SQLTransientConnectionException(
                "No side connection to " + endpoint.name() + " could be opened in time.", "08001", cause);
    }
}
