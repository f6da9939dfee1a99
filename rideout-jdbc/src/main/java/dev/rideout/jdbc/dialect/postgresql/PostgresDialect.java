package dev.rideout.jdbc.dialect.postgresql;

import dev.rideout.jdbc.dialect.Backend;
import dev.rideout.jdbc.dialect.Definition;
import dev.rideout.jdbc.dialect.Dialect;
import dev.rideout.jdbc.dialect.Fault;
import dev.rideout.jdbc.dialect.Guard;
import dev.rideout.jdbc.dialect.Queries;
import dev.rideout.jdbc.sql.Grammar;
import java.io.IOException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.sql.Wrapper;
import java.util.List;
import java.util.Locale;
import java.util.Properties;
import java.util.Set;
import javax.net.ssl.SSLHandshakeException;
import org.jspecify.annotations.Nullable;
import org.postgresql.Driver;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.TransactionState;
import org.postgresql.jdbc.PgArray;
import org.postgresql.jdbc.PgConnection;
import org.postgresql.jdbc.PgStatement;
import org.postgresql.util.PGobject;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** PostgreSQL 11 or later, through pgjdbc. */
public final class PostgresDialect implements Dialect {
    /** Process ids come round again, so a backend is named by its start time too. */
    static final String BACKEND_ID = "pid || '/' || extract(epoch FROM backend_start)";

    private static final String HANDSHAKE = """
            SELECT pg_backend_pid(), (SELECT %s FROM pg_stat_get_activity(pg_backend_pid())),
                   extract(epoch FROM pg_postmaster_start_time())::text, pg_is_in_recovery(),
                   floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint,
                   has_function_privilege('pg_catalog.pg_control_system()', 'execute')""".formatted(BACKEND_ID);

    private static final String HOLDS_STATE = """
            SELECT EXISTS (SELECT FROM pg_catalog.pg_locks WHERE pid = pg_backend_pid() AND locktype = 'advisory')
                OR EXISTS (SELECT FROM pg_catalog.pg_depend
                           WHERE refclassid = 'pg_catalog.pg_namespace'::regclass AND refobjid = pg_my_temp_schema())
                OR EXISTS (SELECT FROM pg_catalog.pg_listening_channels())
                OR EXISTS (SELECT FROM pg_catalog.pg_prepared_statements WHERE from_sql)
                OR EXISTS (SELECT FROM pg_catalog.pg_cursors WHERE is_holdable)""";

    private final PostgresGrammar grammar = new PostgresGrammar();
    private final PostgresCatalog catalog = new PostgresCatalog(grammar);

    @Override
    public Grammar grammar() {
        return grammar;
    }

    @Override
    public Guard guard(String schema) {
        return new PostgresGuard(schema);
    }

    @Override
    public void check(String url, Properties properties) throws SQLException {
        Properties all = Driver.parseURL(url, properties);
        String replication = all == null ? "false" : all.getProperty("replication", "false");
        if (!Set.of("false", "off", "no", "0").contains(replication.toLowerCase(Locale.ROOT))) {
            throw new SQLFeatureNotSupportedException(
                    "Rideout can't guard a replication connection. Open it with a plain jdbc:postgresql: URL.",
                    "0A000");
        }
    }

    @Override
    public Backend handshake(Connection connection, String url) throws SQLException {
        int announced = own(connection).getBackendPID();
        return Queries.one(connection, HANDSHAKE, row -> {
            // A pooler announces a process id of its own making, and lends its backends to others.
            String id = row.getInt(1) == announced ? row.getString(2) : null;
            return new Backend(
                    id == null ? "" : id,
                    row.getString(3),
                    row.getBoolean(6) ? cluster(connection) : "",
                    row.getBoolean(4) ? Backend.Role.REPLICA : Backend.Role.PRIMARY,
                    row.getLong(5));
        });
    }

    private static String cluster(Connection connection) throws SQLException {
        return Queries.one(connection, """
                SELECT system_identifier || '/' || d.oid FROM pg_catalog.pg_control_system(), pg_catalog.pg_database d
                WHERE d.datname = current_database()""", row -> row.getString(1));
    }

    @Override
    public String catalog(Connection connection) throws SQLException {
        // getCatalog() would remember its answer, and so behave differently for the application.
        return Queries.one(connection, "SELECT current_database()", row -> row.getString(1));
    }

    @Override
    public void end(Connection connection, Backend abandoned) throws SQLException {
        Queries.execute(
                connection,
                "SELECT pg_terminate_backend(pid) FROM pg_catalog.pg_stat_activity WHERE " + BACKEND_ID + " = ?",
                abandoned.id());
    }

    @Override
    public boolean isOutage(SQLException failure) {
        String state = String.valueOf(failure.getSQLState());
        if (failure.getCause() instanceof SSLHandshakeException tls && !(tls.getCause() instanceof IOException)) {
            return false;
        }
        // 08004 is the driver refusing the server: no TLS, or no password to give.
        return (state.startsWith("08") && !state.equals("08004"))
                || Set.of("57P01", "57P02", "57P03", "53300").contains(state);
    }

    @Override
    public Fault classify(SQLException failure) {
        // Class 08 proves nothing, since dblink and foreign tables raise it too. pgjdbc closes a connection that it
        // lost.
        return switch (String.valueOf(failure.getSQLState())) {
            case "57P01" -> Fault.KILLED;
            case "57P02", "57P05" -> Fault.LOST;
            case "25P03", "25P04" -> Fault.EXPIRED;
            case "08006" -> Queries.timedOut(failure) ? Fault.EXPIRED : Fault.OTHER;
            case "40001", "40P01", "55P03" -> Fault.CONFLICT;
            case "57014" -> Fault.CANCELLED;
            case "25001", "2D000" -> Fault.NEEDS_AUTOCOMMIT;
            case "26000" -> Fault.STALE_PLAN;
            case "0A000" -> isStalePlan(failure) ? Fault.STALE_PLAN : Fault.OTHER;
            case "25006" -> Fault.READ_ONLY;
            default -> Fault.OTHER;
        };
    }

    private static boolean isStalePlan(SQLException failure) {
        ServerErrorMessage message = failure instanceof PSQLException own ? own.getServerErrorMessage() : null;
        return message != null && "RevalidateCachedQuery".equals(message.getRoutine());
    }

    @Override
    public boolean inTransaction(Connection connection) throws SQLException {
        return own(connection).getTransactionState() != TransactionState.IDLE;
    }

    @Override
    public boolean aborted(Connection connection) throws SQLException {
        return own(connection).getTransactionState() == TransactionState.FAILED;
    }

    @Override
    public boolean readOnly(Connection connection) throws SQLException {
        return Queries.test(connection, "SELECT current_setting('transaction_read_only')::boolean");
    }

    @Override
    public Wrap wrap(Connection connection, Statement statement) throws SQLException {
        // In autocommit pgjdbc ignores the fetch size, and by default setReadOnly too. In a transaction it wouldn't.
        int fetchSize = statement.getFetchSize();
        boolean liftReadOnly = own(connection).hintReadOnly() && !readOnly(connection);
        statement.setFetchSize(0);
        if (liftReadOnly) {
            connection.setReadOnly(false);
        }
        connection.setAutoCommit(false);
        return () -> {
            connection.setAutoCommit(true);
            if (liftReadOnly) {
                connection.setReadOnly(true);
            }
            if (fetchSize != 0 && !statement.isClosed()) {
                statement.setFetchSize(fetchSize);
                ResultSet rows = statement.getResultSet();
                if (rows != null) {
                    rows.setFetchSize(fetchSize);
                }
            }
        };
    }

    @Override
    public void passWarningsOn(Statement commit, Wrapper to) throws SQLException {
        SQLWarning warnings = commit.getWarnings();
        if (warnings != null && to instanceof Statement) {
            to.unwrap(PgStatement.class).addWarning(warnings);
        } else if (warnings != null) {
            to.unwrap(PgConnection.class).addWarning(warnings);
        }
    }

    @Override
    public boolean settingsAreTransactional() {
        return true;
    }

    @Override
    public boolean holdsState(Connection connection) throws SQLException {
        return Queries.test(connection, HOLDS_STATE);
    }

    @Override
    public List<Definition> routines(Connection connection, Set<String> names) throws SQLException {
        return catalog.routines(connection, names);
    }

    @Override
    public List<Definition> views(Connection connection, Set<String> names) throws SQLException {
        return catalog.views(connection, names);
    }

    @Override
    public boolean backslashEscapes(Connection connection) throws SQLException {
        return !own(connection).getStandardConformingStrings();
    }

    @Override
    public @Nullable Object copy(Object value) {
        try {
            return value instanceof PGobject object ? object.clone() : null;
        } catch (CloneNotSupportedException e) {
            return null;
        }
    }

    @Override
    public @Nullable String content(Object value) {
        if (value instanceof PGobject object) {
            return object.getType() + (object.isNull() ? "" : ":" + object.getValue());
        }
        return value instanceof PgArray array ? array.toString() : null;
    }

    @Override
    public boolean fetchesLazily(Statement statement) {
        return false;
    }

    private static BaseConnection own(Connection connection) throws SQLException {
        return connection.unwrap(BaseConnection.class);
    }
}
