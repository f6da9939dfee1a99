package dev.rideout.jdbc.session;

import dev.rideout.Event;
import dev.rideout.jdbc.dialect.Definition;
import dev.rideout.jdbc.dialect.Fault;
import dev.rideout.jdbc.dialect.Storage;
import dev.rideout.jdbc.dialect.Ticket;
import dev.rideout.jdbc.endpoint.Endpoint;
import dev.rideout.jdbc.endpoint.Link;
import dev.rideout.jdbc.sql.Trait;
import dev.rideout.spi.Causes;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Makes up for a lost connection: reconnects, restores the state, replays the transaction and compares. Every way of
 * failing goes through {@link #giveUp}, which sees to it that no error promises more than is known.
 */
final class Recovery {
    private static final int MAX_REPLAYS = 3;

    /** A statement that was killed after running this long was probably killed for that. */
    private static final Duration LONG_STATEMENT = Duration.ofSeconds(2);

    private final Session session;
    private final Endpoint endpoint;
    private final CatalogAudit audit;
    private boolean stateWasLost;
    private boolean replaying;

    /** A long statement was ended by {@code failure} on {@code server}. */
    private record Kill(Transaction transaction, String server, SQLException failure) {}

    private @Nullable Kill kill;

    /** The vendor's error for the last loss, which is the cause of whatever error of ours follows from it. */
    private @Nullable SQLException loss;

    Recovery(Session session) {
        this.session = session;
        this.endpoint = session.endpoint;
        this.audit = new CatalogAudit(session.dialect);
    }

    /** Returns whether this failure is the loss of the session's link, and if so gives the link up. */
    boolean noticeLoss(Link link, SQLException failure) {
        if (link != session.link() || session.transaction.doomedBy(failure)) {
            return false;
        }
        Fault fault = link.fault(failure);
        if (!fault.endsConnection()) {
            return false;
        }
        Transaction transaction = session.transaction;
        if (link == session.readyLink() || replaying) {
            if (fault == Fault.EXPIRED || session.runner.sentTooMuch()) {
                transaction.veto = failure;
            } else if (fault == Fault.KILLED && session.runner.runningFor().compareTo(LONG_STATEMENT) > 0) {
                kill = new Kill(transaction, link.backend().server(), failure);
            }
        }
        if (session.dialect.classify(failure) == Fault.READ_ONLY) {
            session.routing.writeRefused();
        }
        lose(link, Causes.describe(failure));
        loss = failure;
        return true;
    }

    /** Gives an error of ours the vendor's error for the last loss as its cause. */
    SQLException explained(SQLException ours) {
        return Failures.causedBy(ours, loss);
    }

    /** Gives the link up. Whatever is asked of the session next starts the recovery. */
    void lose(Link link, String cause) {
        Transaction transaction = session.transaction;
        boolean inUse = link == session.readyLink();
        session.noteDirectUse(true);
        if (link.backend().pooled() && session.state.hasTypedSettings()) {
            session.state.opaque("settings that were made through a pooler, where they may belong to any backend");
        }
        if (transaction.started && (inUse || replaying)) {
            transaction.losses++;
        }
        loss = null;
        stateWasLost = true;
        session.runner.offServer();
        session.reconnection.lost(link, transaction.started || session.state.irreplaceable() != null);
        session.discardLink();
        endpoint.lost(link);
        if (!session.isClosed()) {
            endpoint.emit(
                    new Event.ConnectionLost(endpoint.name(), endpoint.clock().now(), cause));
        }
    }

    /** Closes a sound link to a server that takes no writes. Whatever is asked of the session next carries on at the primary. */
    void leave() {
        Link old = session.link();
        if (old != null) {
            old.close();
        }
        loss = null;
        stateWasLost = true;
        session.discardLink();
    }

    /** An abandoned backend was found alive, so nobody had killed it. */
    void notKilled() {
        kill = null;
    }

    /** Returns a link on which the session can carry on as if nothing had happened. */
    Link recover() throws SQLException {
        while (true) {
            Transaction transaction = session.transaction;
            ruleOutAtOnce(transaction);
            Link link = session.reconnection.freshLink();
            try {
                if (stateWasLost) {
                    ruleOutByCatalog(link, transaction);
                }
                restore(link);
                if (replay(link, transaction)) {
                    stateWasLost = false;
                    loss = null;
                    return link;
                }
            } catch (SQLException e) {
                if (!noticeLoss(link, e)) {
                    throw transaction.doomedBy(e) || session.isClosed() ? e : end(e);
                }
            } catch (RuntimeException | Error e) {
                giveUp(Failures.notReplayed(endpoint.name(), "the driver failed with " + Causes.describe(e)));
                session.discardLink();
                throw e;
            }
        }
    }

    /** The cases that no server is needed to decide. */
    private void ruleOutAtOnce(Transaction transaction) throws SQLException {
        String state = session.state.irreplaceable();
        if (state != null) {
            throw stateLost(state);
        }
        if (transaction.doomed()) {
            return;
        }
        if (transaction.mayHaveCommitted() != null) {
            throw notReplayed(transaction.mayHaveCommitted());
        }
        if (transaction.veto != null) {
            throw end(transaction.veto);
        }
        if (session.runner.cancelled()) {
            throw giveUp(explained(Failures.cancelled(endpoint.name())));
        }
    }

    private void ruleOutByCatalog(Link link, Transaction transaction) throws SQLException {
        List<Definition> inTransaction =
                transaction.doomed() ? List.of() : audit.routines(link, transaction.routines(), Set.of());
        for (Definition routine : inTransaction) {
            if (routine.traits().contains(Trait.IRREVERSIBLE)) {
                transaction.mayCommit("the routine " + routine.name() + " has effects that no rollback undoes");
            } else if (routine.traits().contains(Trait.EXCLUSION) && !transaction.log.isBlank()) {
                transaction.log.forbid("the routine " + routine.name() + " relies on locks that were lost");
            }
            transaction.note(routine.traits());
        }
        auditStorage(link, transaction);
        if (transaction.readInFlight && hidesWrites(link, transaction)) {
            transaction.mayCommit("the query writes through a view or a routine");
        }
        for (Definition routine : audit.routines(
                link, session.state.routines(), endpoint.options().statelessRoutines())) {
            if (routine.traits().contains(Trait.HOLDS_STATE) || routine.traits().contains(Trait.OPAQUE_STATE)) {
                throw stateLost("whatever the routine " + routine.name()
                        + " left behind (if it leaves nothing, list it " + "in rideout.stateless-routines)");
            }
        }
        session.state.routines().retainAll(transaction.routines());
        if (transaction.doomed()) {
            return;
        }
        if (kill != null
                && kill.transaction() == transaction
                && kill.server().equals(link.backend().server())) {
            throw giveUp(kill.failure());
        }
        if (transaction.wrote()
                && !transaction.log.isBlank()
                && endpoint.claims().hasOther(session.claim)) {
            transaction.log.forbid("it may rely on a lock that its thread took on another connection");
        }
        String refusal = transaction.losses > MAX_REPLAYS
                ? "it had been replayed " + MAX_REPLAYS + " times already"
                : transaction.log.refusal();
        if (refusal != null) {
            throw notReplayed(refusal);
        }
    }

    /** Finds out whether the transaction has written to a table that no rollback restores. */
    private void auditStorage(Link link, Transaction transaction) throws SQLException {
        Storage storage = session.dialect.storage();
        if (storage == null || transaction.reversible || transaction.doomed() || !transaction.sent()) {
            return;
        }
        String reason = storage.irreversible(
                link.connection(), transaction.tables(), transaction.routines(), session.state.held());
        if (reason == null) {
            transaction.reversible = true;
        } else {
            transaction.mayCommit(reason);
        }
    }

    /** After a deadlock or a lock timeout, rules out running the work again if a part of it has stayed. */
    void auditConflict() {
        Link link = session.readyLink();
        if (link == null || session.dialect.storage() == null) {
            return;
        }
        Transaction transaction = session.transaction;
        try {
            session.diagnostics.keepAfterFailure(link.connection());
            session.diagnostics.keepBeforeQuery(link.connection());
            auditStorage(link, transaction);
        } catch (SQLException e) {
            noticeLoss(link, e);
            suspectStorage(transaction);
        }
    }

    /** Where the catalog couldn't be asked, goes by what it said last. */
    private void suspectStorage(Transaction transaction) {
        Storage storage = session.dialect.storage();
        if (storage != null
                && !transaction.reversible
                && storage.suspects(transaction.tables(), transaction.routines())) {
            transaction.mayCommit("it may have written to a table where no rollback undoes a write");
        }
    }

    boolean hidesWrites(Link link, Transaction transaction) throws SQLException {
        return audit.hidesWrites(link, transaction.reads());
    }

    private void restore(Link link) throws SQLException {
        try {
            session.state.restore(link);
            if (session.state.askedForReadOnly()) {
                link.expectReadOnly();
            }
            link.connection().setAutoCommit(session.autoCommit);
        } catch (SQLException e) {
            if (link.lostBy(e)) {
                throw e;
            }
            loss = e;
            throw stateLost("a setting that the server now refuses (" + Causes.describe(e) + ")");
        }
    }

    /** Returns false if the replay should be tried again. */
    private boolean replay(Link link, Transaction transaction) throws SQLException {
        if (transaction.doomed() || transaction.log.isBlank()) {
            return true;
        }
        transaction.ticket = null;
        replaying = true;
        try {
            if (transaction.log.replay(link)) {
                if (transaction.fenced
                        && transaction.has(Trait.NOTIFIES)
                        && session.dialect.readOnly(link.connection())) {
                    transaction.mayCommit(
                            "it sent a notification from a read-only transaction, which leaves no marker");
                } else {
                    endpoint.emit(
                            new Event.Replayed(endpoint.name(), endpoint.clock().now(), transaction.log.size()));
                    return true;
                }
            }
        } catch (SQLException e) {
            if (transaction.doomedBy(e) || session.isClosed()) {
                throw e;
            }
            if (noticeLoss(link, e)) {
                return false;
            }
            if (link.fault(e) == Fault.CONFLICT) {
                // Replays start together, and can get in each other's way where the originals didn't.
                transaction.losses++;
                session.discardLink();
                return false;
            }
        } finally {
            replaying = false;
        }
        session.discardLink();
        throw session.runner.cancelled()
                ? giveUp(explained(Failures.cancelled(endpoint.name())))
                : notReplayed("its results were different the second time");
    }

    SQLException notReplayed(String reason) {
        SQLException failure = giveUp(explained(Failures.notReplayed(endpoint.name(), reason)));
        if (Failures.RUN_AGAIN.equals(failure.getSQLState())) {
            endpoint.emit(
                    new Event.ReplayRefused(endpoint.name(), endpoint.clock().now(), reason));
        }
        return failure;
    }

    SQLException stateLost(String state) {
        return end(explained(Failures.stateLost(endpoint.name(), state)));
    }

    SQLException historyBroke() {
        session.transaction.mayCommit(endpoint.history().lastBreak());
        session.transaction.inDoubt = false;
        return end(
                explained(Failures.unknown(endpoint.name(), endpoint.history().lastBreak(), null)));
    }

    /** Gives up, and closes the logical connection. */
    SQLException end(SQLException failure) {
        SQLException truth = giveUp(failure);
        session.close(truth, false);
        return truth;
    }

    /**
     * Declares the transaction lost.
     *
     * @param failure the error to give if it is certain that nothing was committed
     * @return the error to throw
     */
    SQLException giveUp(SQLException failure) {
        Transaction transaction = session.transaction;
        if (transaction.doomed()) {
            return transaction.inLightOfDoom(failure);
        }
        suspectStorage(transaction);
        Ticket open = transaction.inDoubt ? transaction.ticket : null;
        String doubt = open != null
                ? "its COMMIT was sent, and the server couldn't be asked what became of it"
                : transaction.mayHaveCommitted() != null ? transaction.mayHaveCommitted() : transaction.unproven;
        SQLException truth = failure;
        if (doubt != null) {
            // An outcome that speaks only of the last COMMIT would mislead about what committed before it.
            String id =
                    open == null || transaction.mayHaveCommitted() != null ? null : session.committer.unsettled(open);
            // An error of ours would say within the chain that nothing was committed, so its cause stands in for it.
            Throwable cause = Failures.promisesNoCommit(failure) ? failure.getCause() : failure;
            truth = explained(Failures.causedBy(Failures.unknown(endpoint.name(), doubt, id), cause));
            endpoint.emit(
                    new Event.CommitUnknown(endpoint.name(), endpoint.clock().now(), id));
        }
        if (transaction.started) {
            transaction.doom(truth);
            // No replay will make its settings again, so a link that is opened before the rollback must be given them.
            session.state.transactionEnded(ConnectionState.Ending.ROLLED_BACK);
        }
        transaction.veto = null;
        session.reconnection.abandonBackends();
        return truth;
    }
}
