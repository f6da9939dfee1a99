package dev.rideout.jdbc.session;

import dev.rideout.jdbc.RideoutConnection;
import dev.rideout.jdbc.dialect.Diagnostics;
import dev.rideout.jdbc.dialect.Dialect;
import dev.rideout.jdbc.endpoint.Claims;
import dev.rideout.jdbc.endpoint.Endpoint;
import dev.rideout.jdbc.endpoint.Identity;
import dev.rideout.jdbc.endpoint.Link;
import dev.rideout.jdbc.endpoint.Logins;
import dev.rideout.jdbc.replay.Habits;
import dev.rideout.jdbc.replay.ReplayLog;
import dev.rideout.jdbc.replay.Values;
import dev.rideout.jdbc.session.ConnectionState.Ending;
import dev.rideout.jdbc.sql.SqlProfile;
import dev.rideout.jdbc.sql.Trait;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One logical connection. Everything that reaches the server goes through {@link #run}, which hides the loss of the
 * physical connection when {@link Recovery} can make up for it.
 */
public final class Session {
    /** Only here does it matter to the end of a string whether a backslash escapes, which may take a query to learn. */
    private static final Pattern ESCAPED_QUOTE = Pattern.compile("(?<!\\\\)(?:\\\\\\\\)*+\\\\['\"]");

    final Endpoint endpoint;
    final Dialect dialect;
    final Values values;
    final Habits habits = new Habits();
    final Diagnostics diagnostics;
    final ConnectionState state;
    final Reconnection reconnection;
    final Recovery recovery;
    final Routing routing;
    final Committer committer;
    final Runner runner;
    final LastKey lastKey = new LastKey(this);
    volatile Transaction transaction;
    boolean autoCommit;
    final Claims.Claim claim = () -> !isClosed() && transaction.has(Trait.EXCLUSION);

    /** What the application last asked for with {@code setReadOnly}. */
    boolean readOnly;

    private final ReentrantLock lock = new ReentrantLock();
    private final AtomicBoolean closed = new AtomicBoolean();
    private volatile @Nullable SQLException closedBy;
    private volatile @Nullable Link link;

    /** Whether the link has this connection's state, and its transaction so far. */
    private boolean ready;

    /** The handle that may take its shortcut: it made the latest call, so nothing that it relies on has changed. */
    private volatile @Nullable Handle favoured;

    private boolean unwrappedConnection;
    private long commits;

    /** Work that can be started again on a new link, once the transaction up to it has been replayed there. */
    interface Operation {
        @Nullable
        Object on(Link link) throws SQLException;
    }

    private Session(Endpoint endpoint, Identity identity, @Nullable Link first) {
        this.endpoint = endpoint;
        this.dialect = endpoint.dialect();
        this.state = new ConnectionState(endpoint.defaults().catalog());
        this.values = new Values(dialect);
        this.diagnostics = dialect.newDiagnostics();
        this.autoCommit = endpoint.defaults().autoCommit();
        this.transaction =
                new Transaction(new ReplayLog(values, endpoint.options().replayLimit()));
        this.readOnly = endpoint.defaults().readOnly();
        this.link = first;
        this.ready = first != null && autoCommit;
        this.reconnection = new Reconnection(this, identity, first);
        this.routing = new Routing(this);
        this.recovery = new Recovery(this);
        this.committer = new Committer(this);
        this.runner = new Runner(this);
        if (first != null) {
            first.keepWhile(routing::mustKeepLink);
        }
    }

    /** Opens a logical connection. During an outage it is a lazy one, which waits or fails at its first use. */
    public static Connection connect(Endpoint endpoint, Identity identity) throws SQLException {
        return connect(endpoint, identity, false);
    }

    /** As above, with the endpoint's own URL. */
    public static Connection connect(Endpoint endpoint, Properties login) throws SQLException {
        return connect(endpoint, endpoint.identity(login));
    }

    /** As above, with the login that the endpoint's supplier has. */
    public static Connection connectSupplied(Endpoint endpoint, Logins.Purpose purpose) throws SQLException {
        return connect(endpoint, endpoint.suppliedIdentity(purpose), true);
    }

    private static Connection connect(Endpoint endpoint, Identity identity, boolean trusted) throws SQLException {
        endpoint.connectionOpened();
        try {
            return new ConnectionHandle(new Session(endpoint, identity, endpoint.openUnlessAway(identity, trusted)))
                    .proxy();
        } catch (SQLException | RuntimeException e) {
            endpoint.connectionClosed();
            throw e;
        }
    }

    /** The opener holds on to neither this session nor its connection. */
    RideoutConnection.Opener opener() {
        Endpoint database = endpoint;
        Identity identity = reconnection.identity();
        ConnectionState settings = state.settings();
        return () -> connectWith(settings, database, identity);
    }

    private static Connection connectWith(ConnectionState settings, Endpoint endpoint, Identity identity)
            throws SQLException {
        Session session = new Session(endpoint, identity, endpoint.openBesidePool(identity));
        endpoint.connectionOpened();
        session.state.adopt(settings);
        session.autoCommit = true;
        // Its first use puts the settings into force.
        session.ready = false;
        return new ConnectionHandle(session).proxy();
    }

    /** The session behind a connection from {@link #connect}, or from a pool over it. */
    public static Session of(Connection connection) throws SQLException {
        return ((Handle) Proxy.getInvocationHandler(connection.unwrap(RideoutConnection.class))).session;
    }

    /**
     * Throws the error that has undone the open transaction, if one has. Drivers let {@code commit()} succeed on what is
     * left, which would tell a caller who swallowed that error that its work was stored.
     */
    public void refuseIfUndone() throws SQLException {
        transaction.refuseIfDoomed();
        SQLException failure = transaction.undoneBy;
        if (failure != null && dialect.rollsBackAll(failure)) {
            throw failure;
        }
        if (transaction.started && dialect.aborted(ready().connection())) {
            throw failure != null
                    ? failure
                    : new SQLException(
                            "An error that was caught has aborted the transaction. Nothing was committed.", "25P02");
        }
    }

    /** In how many transactions, the open one included, something was or may have been committed. */
    public long commits() {
        return commits + (transaction.mayHaveCommitted() == null ? 0 : 1);
    }

    @Nullable
    Object run(Operation operation) throws SQLException {
        while (true) {
            Link current = ready();
            try {
                return operation.on(current);
            } catch (SQLException e) {
                if (!recovery.noticeLoss(current, e)) {
                    throw e;
                }
            }
        }
    }

    /** A link that has this connection's state and transaction, recovering one if need be. */
    Link ready() throws SQLException {
        Link current = readyLink();
        if (current == null) {
            checkOpen();
            current = recovery.recover();
            ready = true;
        }
        return current;
    }

    /** The link, if it can be used as it is. */
    @Nullable
    Link readyLink() {
        return ready && !closed.get() ? link : null;
    }

    /** The link, ready or not. */
    @Nullable
    Link link() {
        return link;
    }

    /** Takes a new link, which is not ready yet. */
    void attach(Link fresh) {
        fresh.keepWhile(routing::mustKeepLink);
        link = fresh;
        if (closed.get()) {
            fresh.close();
        }
    }

    void discardLink() {
        Link old = link;
        favoured = null;
        ready = false;
        link = null;
        if (old != null) {
            old.discard();
        }
    }

    /** Before a statement, leaves a server that is no longer the right one for it. */
    void route(SqlProfile profile) throws SQLException {
        routing.beforeStatement(profile);
    }

    /** The application now holds one of the vendor's objects. */
    void noteUnwrapped(boolean runsSql) {
        Link current = link;
        if (current != null) {
            current.noteUnwrapped(lock);
            unwrappedConnection |= runsSql;
        }
    }

    /**
     * Takes account of whatever the application has done through such an object.
     *
     * @param assume whether to assume the worst where the socket can't tell
     */
    void noteDirectUse(boolean assume) {
        Link current = link;
        if (current == null || !current.takeDirectUse(assume)) {
            return;
        }
        if (transactional()) {
            transaction.unseen("work may have been done through unwrap()");
        }
        if (unwrappedConnection) {
            state.opaque("whatever was done through unwrap()");
        }
    }

    /** Whether statements are gathered into a transaction, rather than each committed by itself. */
    boolean transactional() {
        return !autoCommit || transaction.typed;
    }

    void endTransaction(Ending ending) {
        boolean committed =
                transaction.wrote() && (ending != Ending.ROLLED_BACK || transaction.mayHaveCommitted() != null);
        commits += committed ? 1 : 0;
        CommitWatch.noteEnding(endpoint, committed);
        state.transactionEnded(ending);
        state.primeNext(transaction.has(Trait.PRIMES_NEXT) && autoCommit && !transaction.typed, transaction.queried());
        if (transactional()) {
            transaction.log.forbid("it has ended");
        }
        Transaction ended = transaction;
        transaction = new Transaction(new ReplayLog(values, endpoint.options().replayLimit()));
        if (ending == Ending.COMMITTED) {
            ended.announceCommit();
        }
    }

    /** Between transactions, finds out whether an unlock or a DROP has made the connection replaceable again. */
    void recheckState() {
        Link current = readyLink();
        if (current == null || transaction.started || !state.mayHaveReleased()) {
            return;
        }
        try {
            diagnostics.keepBeforeQuery(current.connection());
            state.stillHolds(dialect.holdsState(current.connection(), state.held()));
            if (!autoCommit) {
                current.connection().rollback();
            }
        } catch (SQLException e) {
            if (!recovery.noticeLoss(current, e) && !autoCommit) {
                Link.quietly(current.connection()::rollback);
            }
        }
    }

    SqlProfile profile(@Nullable String sql) throws SQLException {
        if (sql == null) {
            return SqlProfile.ofBatch();
        }
        if (sql.indexOf('\\') >= 0
                && ESCAPED_QUOTE.matcher(sql).find()
                && Boolean.TRUE.equals(run(link -> dialect.backslashEscapes(link.connection())))) {
            return dialect.grammar().profile(sql, true);
        }
        return endpoint.profile(sql);
    }

    /** Takes note of {@code clearWarnings}, and returns whether {@code getWarnings} must answer from what was kept. */
    boolean keptWarnings(Method method) {
        if (method.getName().equals("clearWarnings")) {
            diagnostics.clearWarnings();
            return false;
        }
        return diagnostics.answersWarnings();
    }

    void enter() {
        lock.lock();
        if (favoured != null) {
            favoured = null;
        }
        noteDirectUse(false);
    }

    /** Enters for the favoured handle, which stays so. Returns false, without entering, for any other. */
    boolean enterIfFavoured(Handle handle) {
        lock.lock();
        if (favours(handle)) {
            return true;
        }
        exit();
        return false;
    }

    void favour(Handle handle) {
        favoured = handle;
    }

    boolean favours(Handle handle) {
        return favoured == handle;
    }

    void exit() {
        if (lock.getHoldCount() == 1) {
            reconnection.callEnded();
            if (transaction.mayHaveCommitted() != null || transaction.inDoubt || transaction.unproven != null) {
                // A pool may discard this connection, so that its transaction never ends on this thread.
                CommitWatch.noteCommit();
            }
            if (closed.get()) {
                release();
            }
        }
        lock.unlock();
    }

    boolean isClosed() {
        return closed.get();
    }

    /** Whether Rideout closed it, rather than the application. */
    boolean closedByFailure() {
        return closedBy != null;
    }

    void checkOpen() throws SQLException {
        if (closed.get()) {
            throw Failures.closed(closedBy);
        }
    }

    /**
     * Closes the connection from any thread. A call that is running fails, with whatever is then true of its work.
     *
     * @param reason the failure that ends it, if it isn't the application's wish
     */
    void close(@Nullable SQLException reason, boolean abruptly) {
        if (!closed.compareAndSet(false, true)) {
            return;
        }
        closedBy = reason;
        favoured = null;
        endpoint.connectionClosed();
        reconnection.wake();
        Link last = link;
        boolean idle = lock.tryLock();
        try {
            if (last != null && (abruptly || !idle)) {
                last.abort();
            }
            if (idle) {
                release();
            }
        } finally {
            if (idle) {
                lock.unlock();
            }
        }
    }

    /** Lets go of the server, once no call is running. */
    private void release() {
        favoured = null;
        reconnection.abandonBackends();
        reconnection.abandonAttempt();
        Link last = link;
        if (last != null) {
            // A goodbye that falls into a black hole would leave the backend's locks in place.
            if ((transaction.started || state.irreplaceable() != null) && last.mayBeCutOff()) {
                endpoint.janitor().bury(last.backend());
            }
            last.close();
        }
    }
}
