package dev.rideout.jdbc.session;

import dev.rideout.Event;
import dev.rideout.jdbc.dialect.Dialect;
import dev.rideout.jdbc.dialect.Fault;
import dev.rideout.jdbc.endpoint.Endpoint;
import dev.rideout.jdbc.endpoint.Link;
import dev.rideout.jdbc.sql.Effect;
import dev.rideout.jdbc.sql.SqlProfile;
import dev.rideout.jdbc.sql.Trait;
import dev.rideout.spi.Causes;
import dev.rideout.spi.Nesting;
import java.sql.SQLException;
import java.time.Duration;

/**
 * Runs a statement in autocommit. A read is simply run again after a loss. A write gets a transaction of its own, so that
 * it can commit through the guard. The application has seen nothing until then, so there is nothing to compare.
 */
final class Autocommit {
    private final Session session;
    private final Endpoint endpoint;

    Autocommit(Session session) {
        this.session = session;
        this.endpoint = session.endpoint;
    }

    /** Runs it, and again after a deadlock, a lock timeout or a serialization failure. */
    void run(Execution execution) throws SQLException {
        endpoint.earnRetry();
        Duration wait = Duration.ZERO;
        for (int attempt = 1; ; attempt++) {
            try {
                once(execution);
                return;
            } catch (SQLException e) {
                if (isConflict(e)) {
                    session.recovery.auditConflict();
                }
                if (!isConflict(e) || !canRunAgain(execution) || execution.profile.has(Trait.NO_WAIT)) {
                    throw e;
                }
                wait = endpoint.policy()
                        .retry()
                        .next(attempt, wait, endpoint.gate().random());
                checkMayRetry(attempt, wait, e);
                endpoint.gate().retrying(attempt, wait, e);
                session.reconnection.sleep(wait);
            }
        }
    }

    private boolean isConflict(SQLException failure) {
        return !session.transaction.doomed() && session.dialect.classify(failure) == Fault.CONFLICT;
    }

    private boolean canRunAgain(Execution execution) {
        SqlProfile profile = execution.profile;
        return execution.repeatable()
                && !execution.leftBehind
                && session.transaction.mayHaveCommitted() == null
                && !profile.has(Trait.HOLDS_STATE);
    }

    private void checkMayRetry(int attempt, Duration wait, SQLException failure) throws SQLException {
        Event.GaveUp.Reason reason;
        if (attempt >= endpoint.policy().maxAttempts()) {
            reason = Event.GaveUp.Reason.ATTEMPTS_USED;
        } else if (session.reconnection.deadline().remaining().compareTo(wait) <= 0) {
            reason = Event.GaveUp.Reason.DEADLINE;
        } else if (!endpoint.trySpendRetry()) {
            reason = Event.GaveUp.Reason.BUDGET_EMPTY;
        } else {
            return;
        }
        endpoint.gate().gaveUp(attempt, session.reconnection.sinceFirstFailure(), reason, failure);
        Nesting.markRetried(failure);
        throw failure;
    }

    private void once(Execution execution) throws SQLException {
        SqlProfile profile = execution.profile;
        if (profile.effect() != Effect.WRITE
                || profile.has(Trait.IRREVERSIBLE)
                || profile.has(Trait.NEEDS_TRANSACTION)
                || !guarded(execution)) {
            bare(execution);
        }
    }

    private void bare(Execution execution) throws SQLException {
        SqlProfile profile = execution.profile;
        boolean commits = profile.effect().atLeast(Effect.WRITE) && profile.effect() != Effect.BEGIN;
        session.runner.beforeSending(profile, commits && profile.effect() != Effect.COMMIT);
        session.transaction.sending(profile, session.runner.guarding.writing(profile));
        session.transaction.readInFlight = !commits;
        session.run(execution::run);
    }

    /** Returns false if the statement turns out not to run inside a transaction. */
    private boolean guarded(Execution execution) throws SQLException {
        Transaction transaction = session.transaction;
        execution.marksEarly = execution.profile.has(Trait.FREEZES);
        boolean replanned = false;
        while (true) {
            Link link = session.runner.beforeSending(execution.profile, false);
            transaction.sending(execution.profile, session.runner.guarding.writing(execution.profile));
            transaction.ticket = null;
            Dialect.Wrap wrap = null;
            try {
                wrap = session.dialect.wrap(link.connection(), execution.bind(link));
                if (runAndCommit(execution, link)) {
                    return true;
                }
            } catch (SQLException e) {
                if (!session.recovery.noticeLoss(link, e)) {
                    Fault fault = canRunAgain(execution) && !transaction.doomed() ? link.fault(e) : Fault.OTHER;
                    if (fault == Fault.NEEDS_AUTOCOMMIT) {
                        return false;
                    }
                    if (fault != Fault.STALE_PLAN || replanned) {
                        throw e;
                    }
                    replanned = true;
                }
            } finally {
                if (wrap != null) {
                    unwrap(wrap, link);
                }
            }
        }
    }

    private boolean runAndCommit(Execution execution, Link link) throws SQLException {
        SQLException partial = null;
        try {
            execution.send(link);
        } catch (SQLException e) {
            if (link.lostBy(e)) {
                throw e;
            }
            session.diagnostics.keepAfterFailure(link.connection());
            // A driver that finds a result of the wrong kind complains, with no code, after the server has done the
            // work.
            boolean mayHaveWorked = execution.hasParts() || (e.getErrorCode() <= 0 && link.fault(e) == Fault.OTHER);
            if (!mayHaveWorked || session.dialect.aborted(link.connection()) || execution.metConflict(link, e)) {
                session.committer.rollBack(link);
                throw execution.allUndone(e);
            }
            // In autocommit, the parts of a batch or a script that succeeded stay.
            partial = e;
        } catch (RuntimeException | Error e) {
            session.committer.rollBack(link);
            throw e;
        }
        if (partial == null) {
            execution.keepResults();
        }
        if (link.guard().tables() == null || !session.transaction.needsMarker()) {
            session.diagnostics.keepAfter(link.connection(), execution.on(link), execution.hasParts());
        }
        if (!session.committer.tryCommit(link, execution.on(link))) {
            return false;
        }
        if (partial != null) {
            session.transaction.mayCommit("the part of it that succeeded has been committed");
            throw partial;
        }
        return true;
    }

    /** The outcome is known by now, so a failure here only costs the link. */
    private void unwrap(Dialect.Wrap wrap, Link link) {
        try {
            wrap.undo();
        } catch (SQLException e) {
            if (link == session.link()) {
                session.recovery.lose(link, Causes.describe(e));
            }
        }
    }
}
