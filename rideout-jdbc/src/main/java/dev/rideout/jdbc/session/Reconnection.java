package dev.rideout.jdbc.session;

import dev.rideout.CircuitOpenException;
import dev.rideout.Clock;
import dev.rideout.Event;
import dev.rideout.jdbc.dialect.Backend;
import dev.rideout.jdbc.endpoint.Endpoint;
import dev.rideout.jdbc.endpoint.Link;
import dev.rideout.jdbc.endpoint.Replicas;
import dev.rideout.spi.Deadline;
import dev.rideout.spi.Permit;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;

/** Gets a session a new physical connection, waiting at the endpoint's gate for as long as the current call may. */
final class Reconnection {
    /** A connection that keeps breaking as soon as it is made is tried again at once this often, and then with backoff. */
    private static final int FREE_SETBACKS = 3;

    private static final int MAX_ABANDONED = 8;

    private final Session session;
    private final Endpoint endpoint;
    private final Properties login;

    /** The backends of lost connections. The server may not have noticed the loss, and they may hold locks. */
    private final Deque<Backend> abandoned = new ArrayDeque<>();

    private boolean abandonedHoldLocks;
    private boolean mayWait = true;
    private int era;
    private @Nullable Deadline deadline;
    private @Nullable Duration patience;
    private long outageStartNanos;
    private int setbacks;
    private Duration lastPause = Duration.ZERO;
    private volatile @Nullable CompletableFuture<?> waitingOn;

    Reconnection(Session session, Properties login, @Nullable Link first) {
        this.session = session;
        this.endpoint = session.endpoint;
        this.login = login;
        this.era = first == null ? -1 : first.era();
    }

    /** Starts at the current call's first failure. */
    Deadline deadline() {
        if (deadline == null) {
            Duration limit = endpoint.policy().deadline();
            outageStartNanos = endpoint.clock().nanoTime();
            deadline = Deadline.after(
                    endpoint.clock(), patience != null && patience.compareTo(limit) < 0 ? patience : limit);
        }
        return deadline;
    }

    /** Shortens the current call's deadline to a timeout of the application's own. */
    void limitTo(int seconds) {
        patience = seconds > 0 ? Duration.ofSeconds(seconds) : null;
    }

    /** Makes the current call fail rather than wait for the server to return. */
    void withoutWaiting() {
        mayWait = false;
    }

    Duration sinceFirstFailure() {
        deadline();
        return Duration.ofNanos(endpoint.clock().nanoTime() - outageStartNanos);
    }

    void callEnded() {
        mayWait = true;
        deadline = null;
        patience = null;
        setbacks = 0;
    }

    void lost(Link link, boolean holdsLocks) {
        deadline();
        setbacks++;
        abandonedHoldLocks |= holdsLocks;
        if (abandoned.size() < MAX_ABANDONED && !link.isFallback()) {
            abandoned.add(link.backend());
        }
    }

    /** Hands the lost backends to the janitor, when this connection isn't about to recover and end them itself. */
    void abandonBackends() {
        if (abandonedHoldLocks) {
            abandoned.forEach(endpoint.janitor()::bury);
            abandoned.clear();
            abandonedHoldLocks = false;
        }
    }

    /** Ends a wait, after a cancel or a close from another thread. */
    void wake() {
        CompletableFuture<?> wait = waitingOn;
        if (wait != null && calledOff()) {
            wait.cancel(false);
        }
    }

    /** A link in autocommit with no state, to the same database, on which the lost backends are gone. */
    Link freshLink() throws SQLException {
        while (true) {
            Link link = session.link();
            if (link == null) {
                link = connect();
            }
            if (link.isFallback()) {
                return link;
            }
            if (era >= 0 && era != link.era()) {
                throw session.recovery.historyBroke();
            }
            era = link.era();
            try {
                for (Backend backend = abandoned.peek(); backend != null; backend = abandoned.peek()) {
                    if (endpoint.end(link, backend)) {
                        session.recovery.notKilled();
                    }
                    abandoned.remove();
                }
                abandonedHoldLocks = false;
                return link;
            } catch (SQLException e) {
                if (!session.recovery.noticeLoss(link, e)) {
                    throw e;
                }
            }
        }
    }

    private Link connect() throws SQLException {
        if (setbacks > FREE_SETBACKS) {
            pause();
        }
        Link link = null;
        for (boolean first = true; link == null; first = false) {
            if (!first && deadline().passed()) {
                throw timedOut(null);
            }
            CompletableFuture<Permit> admission = endpoint.gate().admit(deadline());
            link = replica();
            if (link != null) {
                withdraw(admission);
                break;
            }
            Permit permit = awaitTurn(admission);
            link = permit == null ? null : attempt(permit);
        }
        session.attach(link);
        if (era >= 0) {
            endpoint.emit(
                    new Event.Reconnected(endpoint.name(), endpoint.clock().now(), sinceFirstFailure()));
        }
        return link;
    }

    /** Connects on another thread, since drivers obey neither a deadline nor an interrupt while they do. */
    private @Nullable Link attempt(Permit permit) throws SQLException {
        CompletableFuture<Attempt> attempt = new CompletableFuture<>();
        endpoint.clock().execute(() -> {
            try {
                Link link = endpoint.open(permit, login);
                if (!attempt.complete(new Attempt(link, null)) && link != null) {
                    link.close();
                }
            } catch (SQLException e) {
                attempt.complete(new Attempt(null, e));
            } catch (RuntimeException e) {
                attempt.complete(new Attempt(null, new SQLException("The driver failed to connect.", "08001", e)));
            }
        });
        Duration limit = Collections.max(
                List.of(deadline().remaining(), endpoint.options().stallAfter()));
        Clock.Task timeout = endpoint.clock().schedule(limit, () -> attempt.complete(new Attempt(null, null)));
        try {
            Attempt result = await(attempt);
            if (result.refusal() != null) {
                // The server is there and won't have this login. Only a new connection can bring another.
                throw session.recovery.end(result.refusal());
            }
            return result.link();
        } finally {
            timeout.cancel();
        }
    }

    private record Attempt(@Nullable Link link, @Nullable SQLException refusal) {}

    private @Nullable Link replica() {
        Replicas replicas = endpoint.replicas();
        return replicas != null && wantsReplica() ? replicas.open(login) : null;
    }

    private boolean wantsReplica() {
        return endpoint.replicas() != null && session.mayUseReplica() && endpoint.isAway();
    }

    /** Returns null when it is time to try the replicas again. */
    private @Nullable Permit awaitTurn(CompletableFuture<Permit> admission) throws SQLException {
        if (admission.isDone()) {
            return await(admission);
        }
        if (!mayWait && endpoint.isAway()) {
            withdraw(admission);
            throw unavailable("it can't be reached", null);
        }
        Transaction transaction = session.transaction;
        boolean mustWait = transaction.inDoubt || !transaction.log.isBlank();
        if (!endpoint.lobby()
                .tryEnter(
                        mustWait
                                ? Integer.MAX_VALUE
                                : endpoint.policy().maxWaiting().orElse(Integer.MAX_VALUE))) {
            withdraw(admission);
            endpoint.gate().shed();
            throw unavailable("too many callers are waiting for it (max-waiting)", null);
        }
        try {
            return wantsReplica() ? awaitBriefly(admission) : await(admission);
        } finally {
            endpoint.lobby().leave();
        }
    }

    private @Nullable Permit awaitBriefly(CompletableFuture<Permit> admission) throws SQLException {
        try {
            sleep(Replicas.SECOND_CHANCE, admission.handle((permit, failure) -> true));
        } catch (SQLException e) {
            withdraw(admission);
            throw e;
        }
        return admission.cancel(false) ? null : await(admission);
    }

    /** Waits on the reconnect schedule before something is tried again. */
    void pause() throws SQLException {
        lastPause = endpoint.policy()
                .reconnect()
                .next(
                        Math.max(1, setbacks++ - FREE_SETBACKS),
                        lastPause,
                        endpoint.gate().random());
        if (deadline().remaining().compareTo(lastPause) <= 0) {
            throw timedOut(null);
        }
        sleep(lastPause);
    }

    /** Sleeps, unless the call is cancelled, interrupted or its connection closed. */
    void sleep(Duration duration) throws SQLException {
        sleep(duration, new CompletableFuture<>());
    }

    /** @param timer ends the sleep early, if something else completes it */
    private void sleep(Duration duration, CompletableFuture<Boolean> timer) throws SQLException {
        Clock.Task task = endpoint.clock().schedule(duration, () -> timer.complete(true));
        try {
            await(timer);
        } finally {
            task.cancel();
        }
    }

    private <T> T await(CompletableFuture<T> future) throws SQLException {
        waitingOn = future;
        try {
            if (calledOff()) {
                throw new CancellationException();
            }
            // An interrupt ends a wait, but is no reason to turn down what is ready.
            return future.isDone() ? future.get() : endpoint.clock().await(future);
        } catch (InterruptedException e) {
            withdraw(future);
            Thread.currentThread().interrupt();
            throw unavailable("the thread was interrupted while it waited", e);
        } catch (CancellationException e) {
            withdraw(future);
            throw session.recovery.giveUp(
                    session.isClosed() ? Failures.closed(null) : Failures.cancelled(endpoint.name()));
        } catch (ExecutionException e) {
            throw e.getCause() instanceof CircuitOpenException
                    ? unavailable("its circuit is open", e.getCause())
                    : timedOut(e.getCause());
        } finally {
            waitingOn = null;
        }
    }

    private boolean calledOff() {
        // Settling a commit is worth more than a prompt answer to a cancel.
        return session.isClosed() || (session.runner.cancelled() && !session.transaction.inDoubt);
    }

    /** Stops waiting for something, and gives it back if it has come meanwhile. */
    private static void withdraw(CompletableFuture<?> future) {
        Object result = future.cancel(false) || future.isCompletedExceptionally() ? null : future.join();
        if (result instanceof Permit permit) {
            permit.release();
        } else if (result instanceof Attempt attempt && attempt.link() != null) {
            attempt.link().close();
        }
    }

    private SQLException timedOut(@Nullable Throwable cause) {
        SQLException failure = unavailable("it didn't come back before the deadline or the call's own timeout", cause);
        endpoint.gate().gaveUp(Math.max(1, setbacks), sinceFirstFailure(), Event.GaveUp.Reason.DEADLINE, failure);
        return failure;
    }

    private SQLException unavailable(String reason, @Nullable Throwable cause) {
        return session.recovery.giveUp(Failures.unavailable(endpoint.name(), reason, cause));
    }
}
