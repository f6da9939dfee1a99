package dev.rideout.jdbc.session;

import dev.rideout.Listener;
import dev.rideout.jdbc.RideoutConnection;
import dev.rideout.jdbc.dialect.Queries;
import dev.rideout.jdbc.endpoint.Link;
import dev.rideout.jdbc.replay.Call;
import dev.rideout.jdbc.replay.Target;
import dev.rideout.jdbc.session.ConnectionState.Ending;
import java.lang.reflect.Method;
import java.sql.Array;
import java.sql.Connection;
import java.sql.SQLClientInfoException;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The application's {@link Connection}. */
final class ConnectionHandle extends Handle implements Target {
    private final Connection proxy = newProxy(Connection.class, RideoutConnection.class);
    private final Setters setters;

    ConnectionHandle(Session session) {
        super(session);
        this.setters = new Setters(session, this);
    }

    Connection proxy() {
        return proxy;
    }

    @Override
    public Object on(Link link) {
        return link.connection();
    }

    @Override
    Object physical() throws SQLException {
        return session.ready().connection();
    }

    @Override
    boolean interjects(String method) {
        return switch (method) {
            case "close", "abort", "isClosed", "circuitState", "addListener" -> true;
            default -> false;
        };
    }

    @Override
    @Nullable
    Object call(Method method, @Nullable Object[] arguments) throws SQLException {
        switch (method.getName()) {
            case "close" -> session.close(null, false);
            case "abort" -> abort(arguments[0]);
            case "addListener" -> session.endpoint.addListener((Listener) Objects.requireNonNull(arguments[0]));
            case "circuitState" -> {
                return session.endpoint.gate().state();
            }
            case "circuit" -> {
                return session.endpoint.gate();
            }
            case "isClosed" -> {
                return session.isClosed();
            }
            case "isValid" -> {
                return isValid(method, arguments);
            }
            case "setClientInfo" -> setClientInfo(method, arguments);
            default -> {
                return whileOpen(method, arguments);
            }
        }
        return null;
    }

    private @Nullable Object whileOpen(Method method, @Nullable Object[] arguments) throws SQLException {
        if (session.isClosed()) {
            return afterClose(method, arguments);
        }
        return switch (method.getName()) {
            case "createStatement", "prepareStatement", "prepareCall" ->
                new StatementHandle(this, method, arguments).proxy();
            case "getMetaData" -> new MetaDataHandle(this).proxy();
            case "opener" -> session.opener();
            case "afterCommit" -> {
                session.transaction.afterCommit((Runnable) Objects.requireNonNull(arguments[0]));
                yield null;
            }
            case "commit" -> commit(method, arguments);
            case "rollback" -> arguments.length == 0 ? rollback(method, arguments) : toSavepoint(method, arguments);
            case "setSavepoint" -> setSavepoint(method, arguments);
            case "releaseSavepoint" -> toSavepoint(method, arguments);
            case "setAutoCommit" -> setAutoCommit(method, arguments);
            case "getAutoCommit" ->
                session.transaction.typed && session.readyLink() != null
                        ? forward(method, arguments)
                        : (Object) session.autoCommit;
            case "setReadOnly",
                    "setTransactionIsolation",
                    "setCatalog",
                    "setSchema",
                    "setHoldability",
                    "setTypeMap",
                    "setNetworkTimeout" -> setters.set(method, arguments);
            case "isReadOnly", "getTransactionIsolation", "getCatalog", "getHoldability", "getNetworkTimeout" ->
                setters.get(method, arguments);
            case "getWarnings", "clearWarnings" -> warnings(method, arguments);
            case "beginRequest", "endRequest" -> ifConnected(method, arguments);
            case "createArrayOf" -> createArray(method, arguments);
            default -> forward(method, arguments);
        };
    }

    /** Lets the vendor word the refusal, where it can. */
    private @Nullable Object afterClose(Method method, @Nullable Object[] arguments) throws SQLException {
        Link last = session.link();
        if (last == null || session.closedByFailure() || !last.connection().isClosed()) {
            session.checkOpen();
        }
        return last == null ? null : Call.invoke(last.connection(), method, arguments);
    }

    @Nullable
    Object forward(Method method, @Nullable Object[] arguments) throws SQLException {
        return session.run(link -> Call.invoke(link.connection(), method, arguments));
    }

    /** For calls that mean nothing without a server, and must never wait for one. */
    private @Nullable Object ifConnected(Method method, @Nullable Object[] arguments) throws SQLException {
        Link link = session.readyLink();
        try {
            return link == null ? null : Call.invoke(link.connection(), method, arguments);
        } catch (SQLException e) {
            if (link != null && session.recovery.noticeLoss(link, e)) {
                return null;
            }
            throw e;
        }
    }

    private @Nullable Object warnings(Method method, @Nullable Object[] arguments) throws SQLException {
        if (session.dialect.connectionHasWarnings() && session.keptWarnings(method)) {
            return session.diagnostics.warnings();
        }
        boolean connected = session.readyLink() != null;
        Object warnings = ifConnected(method, arguments);
        return connected && session.readyLink() == null ? session.diagnostics.warningsLost() : warnings;
    }

    private void abort(@Nullable Object executor) throws SQLException {
        if (executor == null) {
            throw new SQLException("abort needs an executor.", "HY009");
        }
        session.close(null, true);
    }

    /** True only if work could be done now. It reconnects when nothing is at stake, but never waits out an outage. */
    private boolean isValid(Method method, @Nullable Object[] arguments) throws SQLException {
        int seconds = (Integer) Objects.requireNonNull(arguments[0]);
        Link link = session.link();
        if (session.isClosed() || session.transaction.doomed()) {
            return false;
        }
        if (link != null) {
            if ((link.isDemoted() && !session.transaction.started)
                    || !Boolean.TRUE.equals(Call.invoke(link.connection(), method, arguments))) {
                session.recovery.lose(link, "a failed validation");
            } else if (link == session.readyLink()) {
                return true;
            }
        }
        if (session.transaction.started || session.endpoint.isAway()) {
            return false;
        }
        try {
            session.reconnection.limitTo(seconds);
            session.reconnection.withoutWaiting();
            session.ready();
            return true;
        } catch (SQLException e) {
            return false;
        }
    }

    private @Nullable Object commit(Method method, @Nullable Object[] arguments) throws SQLException {
        if (session.autoCommit) {
            session.transaction.refuseIfDoomed();
            return mayEndTransaction(method, arguments);
        }
        if (CommitWatch.isOpen()) {
            refuseIfUndone();
        }
        session.committer.commit();
        return null;
    }

    /** Rolls back as well, since a framework that sees its commit fail may go on to commit what is left. */
    private void refuseIfUndone() throws SQLException {
        try {
            session.refuseIfUndone();
        } catch (SQLException e) {
            if (!session.transaction.doomed()) {
                Link link = session.readyLink();
                if (link != null) {
                    session.committer.rollBack(link);
                }
                session.endTransaction(Ending.ROLLED_BACK);
            }
            throw e;
        }
    }

    /** Never waits: a transaction whose connection is lost has been rolled back by that. */
    private @Nullable Object rollback(Method method, @Nullable Object[] arguments) throws SQLException {
        if (session.autoCommit && !session.transaction.typed) {
            return ifConnected(method, arguments);
        }
        if (!session.autoCommit || !session.transaction.doomed()) {
            ifConnected(method, arguments);
        }
        session.reconnection.abandonBackends();
        session.endTransaction(Ending.ROLLED_BACK);
        session.recheckState();
        return null;
    }

    private @Nullable Object setAutoCommit(Method method, @Nullable Object[] arguments) throws SQLException {
        boolean wanted = Boolean.TRUE.equals(arguments[0]);
        if (session.autoCommit && session.transaction.typed) {
            session.transaction.refuseIfDoomed();
            mayEndTransaction(method, arguments);
        } else if (wanted != session.autoCommit) {
            if (wanted) {
                commitForAutoCommit();
            }
            // If the link is lost here, the next one is given the new mode, so client and server never disagree.
            ifConnected(method, arguments);
        }
        session.autoCommit = wanted;
        return null;
    }

    private void commitForAutoCommit() throws SQLException {
        try {
            session.committer.commit();
        } catch (SQLException e) {
            if (session.transaction.doomed() && !session.transaction.executed) {
                // A pool that saw no statement won't roll back, and would lend the connection out again as it is.
                e.setNextException(Failures.unfitForReuse());
            }
            throw e;
        }
    }

    /** Forwards a call that may commit by itself, which only matters if there is something to commit. */
    @Nullable
    Object mayEndTransaction(Method method, @Nullable Object[] arguments) throws SQLException {
        if (!session.transaction.started) {
            return forward(method, arguments);
        }
        session.runner.testedLink();
        session.transaction.mayCommit(method.getName() + "() may have committed it");
        Object answer = forward(method, arguments);
        session.runner.followServer(null, true);
        return answer;
    }

    private Savepoint setSavepoint(Method method, @Nullable Object[] arguments) throws SQLException {
        Transaction transaction = session.transaction;
        transaction.refuseIfDoomed();
        Savepoint physical = (Savepoint) Objects.requireNonNull(forward(method, arguments));
        SavepointHandle savepoint = new SavepointHandle(physical, session.ready(), session.state.mark());
        if (session.transactional()) {
            transaction.started = true;
            transaction.log.returned(this, method, arguments, savepoint);
        }
        return savepoint;
    }

    private @Nullable Object toSavepoint(Method method, @Nullable Object[] arguments) throws SQLException {
        Transaction transaction = session.transaction;
        transaction.refuseIfDoomed();
        if (!(arguments[0] instanceof SavepointHandle savepoint)) {
            transaction.log.forbid("it used a savepoint from elsewhere");
            return forward(method, arguments);
        }
        try {
            session.run(link -> {
                if (!savepoint.existsOn(link) && method.getName().equals("rollback")) {
                    // The server words the refusal. The old object would ask its own connection, or match another by
                    // name.
                    Queries.execute(link.connection(), "ROLLBACK TO SAVEPOINT rideout_no_such_savepoint");
                }
                return Call.invoke(link.connection(), method, new Object[] {savepoint.on(link)});
            });
        } catch (SQLException e) {
            if (transaction.started) {
                transaction.log.observed(this, method, arguments, e);
            }
            throw e;
        }
        if (transaction.started) {
            transaction.log.observed(this, method, arguments, null);
        }
        if (method.getName().equals("rollback")) {
            session.state.rollBackTo(savepoint.settingsMark());
        }
        return null;
    }

    private @Nullable Object createArray(Method method, @Nullable Object[] arguments) throws SQLException {
        Object array = forward(method, arguments);
        if (array instanceof Array made) {
            session.values.madeBy(made, session.values.call(method, arguments));
        }
        return array;
    }

    /** The one method that may throw no other kind of {@link SQLException}. */
    private void setClientInfo(Method method, @Nullable Object[] arguments) throws SQLException {
        try {
            if (session.isClosed()) {
                afterClose(method, arguments);
            } else {
                setters.set(method, arguments);
            }
        } catch (SQLClientInfoException e) {
            throw e;
        } catch (SQLException e) {
            throw new SQLClientInfoException(e.getMessage(), e.getSQLState(), Map.of(), e);
        }
    }

    @Override
    public String toString() {
        return "Rideout connection to " + session.endpoint.name();
    }
}
