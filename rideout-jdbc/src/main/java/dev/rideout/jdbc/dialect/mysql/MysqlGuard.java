package dev.rideout.jdbc.dialect.mysql;

import dev.rideout.jdbc.dialect.Backend;
import dev.rideout.jdbc.dialect.Fault;
import dev.rideout.jdbc.dialect.Guard;
import dev.rideout.jdbc.dialect.Marker;
import dev.rideout.jdbc.dialect.Queries;
import dev.rideout.jdbc.dialect.Ticket;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLNonTransientException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The guard on MariaDB and MySQL: in a database of its own where the user may have one, or else in the application's.
 * Its SQL holds only numbers and a quoted name, so it reads the same under every {@code sql_mode}.
 */
final class MysqlGuard implements Guard {
    private static final int SWEPT_AT_ONCE = 10_000;
    private static final Set<Integer> MISSING =
            Set.of(Errors.NO_SUCH_DATABASE, Errors.NO_SUCH_TABLE, Errors.DATABASE_DENIED, Errors.TABLE_DENIED);

    private final Client client;
    private final GuardTables preferred;
    /** Where each installation was found. A ticket names its own, and so is never judged by another's tables. */
    private final Map<String, GuardTables> places = new ConcurrentHashMap<>();

    /** Looked at first, so that a second guard that turns up later isn't taken for a change of database. */
    private volatile @Nullable GuardTables lastFound;

    MysqlGuard(Client client, String database) {
        this.client = client;
        this.preferred = new GuardTables(database);
    }

    @Override
    public List<String> schema() {
        return Stream.concat(Stream.of(preferred.createDatabase()), preferred.create().stream())
                .toList();
    }

    @Override
    public String script() {
        return Guard.super.script() + "\n-- Then, for each user of the application:\n"
                + "-- GRANT SELECT, INSERT, UPDATE, DELETE ON " + preferred.quoted() + ".* TO ...;\n";
    }

    @Override
    public @Nullable Installation find(Connection connection) throws SQLException {
        for (GuardTables tables : candidates(connection)) {
            Installation found = read(connection, tables);
            if (found != null) {
                lastFound = tables;
                return found;
            }
        }
        return null;
    }

    @Override
    public boolean has(Connection connection, String installation) throws SQLException {
        for (GuardTables tables : candidates(connection)) {
            Installation found = read(connection, tables);
            if (found != null && found.id().equals(installation)) {
                return true;
            }
        }
        return false;
    }

    private List<GuardTables> candidates(Connection connection) throws SQLException {
        return Stream.of(lastFound, own(connection), preferred)
                .filter(Objects::nonNull)
                .distinct()
                .toList();
    }

    private @Nullable Installation read(Connection connection, GuardTables tables) throws SQLException {
        List<Installation> rows;
        try {
            // The subquery fails if the other table has been dropped.
            rows = Queries.list(
                    connection,
                    "SELECT version, installation, swept_ms, (SELECT 1 FROM " + tables.markers() + " WHERE FALSE) FROM "
                            + tables.format(),
                    row -> Installation.of(row.getInt(1), row.getString(2), row.getLong(3)));
        } catch (SQLException e) {
            if (MISSING.contains(e.getErrorCode())) {
                return null;
            }
            throw e;
        }
        if (rows.isEmpty()) {
            return null;
        }
        places.put(rows.get(0).id(), tables);
        return rows.get(0);
    }

    private static @Nullable GuardTables own(Connection connection) throws SQLException {
        String name = Queries.one(connection, "SELECT COALESCE(DATABASE(), '')", row -> row.getString(1));
        return name.isEmpty() ? null : new GuardTables(name);
    }

    private GuardTables place(Ticket ticket) {
        return Objects.requireNonNull(places.get(ticket.installation()));
    }

    @Override
    public void install(Connection connection) throws SQLException {
        if (MysqlServers.isReadOnly(connection)) {
            // A privileged user could, and the replica would then differ from its primary.
            throw new SQLNonTransientException(
                    "This server is read-only. Install the commit guard on its primary.", "25006");
        }
        GuardTables own = own(connection);
        if (!preferred.equals(own)) {
            try {
                // IF NOT EXISTS still demands the right to create, which a user of a ready-made database may lack.
                if (!Queries.test(
                        connection,
                        "SELECT COUNT(*) > 0 FROM information_schema.schemata WHERE schema_name = ?",
                        preferred.database())) {
                    client.send(connection, preferred.createDatabase());
                }
                create(connection, preferred);
                return;
            } catch (SQLException e) {
                if (own == null || !MISSING.contains(e.getErrorCode())) {
                    throw e;
                }
            }
        }
        // A migration tool takes a database with any table in it for one that is already in use.
        if (Queries.test(
                connection,
                "SELECT EXISTS (SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE()"
                        + " AND table_name NOT IN (?, ?))",
                GuardTables.MARKERS,
                GuardTables.FORMAT)) {
            create(connection, Objects.requireNonNull(own));
        }
    }

    private void create(Connection connection, GuardTables tables) throws SQLException {
        // If the markers alone were dropped, the old installation would vouch for their absence.
        if (Queries.list(
                        connection,
                        "SELECT table_name FROM information_schema.tables WHERE table_schema = ? AND table_name IN (?, ?)",
                        row -> row.getString(1),
                        tables.database(),
                        GuardTables.MARKERS,
                        GuardTables.FORMAT)
                .equals(List.of(GuardTables.FORMAT))) {
            client.send(
                    connection,
                    "UPDATE " + tables.format()
                            + " SET complete_since_ms = CEIL(@@timestamp * 1000) WHERE only_row = TRUE");
        }
        for (String sql : tables.create()) {
            client.send(connection, sql);
        }
    }

    @Override
    public Marker marker(Connection connection, Site site) throws SQLException {
        return new MysqlMarker(client, connection, Objects.requireNonNull(places.get(site.installation())), site);
    }

    @Override
    public String counterEpoch(Connection connection, Backend backend) {
        // Behind a pooler the server can be replaced while the connection lives on.
        return backend.pooled() ? "" : backend.server();
    }

    @Override
    public boolean isOwnFailure(SQLException failure) {
        return MysqlMarker.STALE_TICKET.equals(failure.getSQLState())
                || failure.getErrorCode() == Errors.DUPLICATE_KEY
                || MISSING.contains(failure.getErrorCode());
    }

    @Override
    public boolean canCommitUnmarked(SQLException failure) {
        int code = failure.getErrorCode();
        return code == Errors.TABLE_NOT_LOCKED
                || code == Errors.TABLE_CHANGED
                || MISSING.contains(code)
                || Errors.classify(failure) == Fault.READ_ONLY;
    }

    @Override
    public Verdict fence(Connection connection, Ticket ticket) throws SQLException {
        GuardTables tables = place(ticket);
        if (MysqlServers.isReadOnly(connection)) {
            // A privileged user could write a fence here, which would stop nothing at the primary.
            throw new SQLNonTransientException(
                    "This server is read-only, and may not have heard of the commit yet. Ask its primary.",
                    "HY000",
                    Errors.OPTION_PREVENTS);
        }
        return writing(connection, () -> {
            // Changing the row puts the fence in the binary log, so that its commit waits for a semi-synchronous
            // replica, which by then has the marker too.
            client.send(
                    connection,
                    "INSERT INTO " + tables.markers() + " VALUES (" + GuardTables.values(ticket)
                            + ", FALSE, 1) ON DUPLICATE KEY UPDATE fences = fences + 1");
            return Queries.one(
                    connection,
                    "SELECT committed, complete_since_ms FROM " + tables.markers() + ", " + tables.format()
                            + " WHERE connection_id = " + GuardTables.key(ticket) + " AND seq = " + ticket.sequence(),
                    row -> row.getBoolean(1)
                            ? Verdict.COMMITTED
                            : ticket.issuedMillis() < row.getLong(2) ? Verdict.FORGOTTEN : Verdict.FENCED);
        });
    }

    @Override
    public boolean remembers(Connection connection, Ticket ticket) throws SQLException {
        GuardTables tables = place(ticket);
        return Queries.test(
                connection,
                "SELECT " + ticket.issuedMillis() + " < complete_since_ms OR EXISTS (SELECT 1 FROM " + tables.markers()
                        + " WHERE connection_id = " + GuardTables.key(ticket) + " AND seq >= " + ticket.sequence()
                        + " AND committed) FROM " + tables.format());
    }

    @Override
    public void sweep(Connection connection) throws SQLException {
        Installation installation = find(connection);
        if (installation == null) {
            return;
        }
        GuardTables tables = Objects.requireNonNull(places.get(installation.id()));
        long now = Queries.one(connection, "SELECT " + GuardTables.NOW, row -> row.getLong(1));
        long horizon = now - RETENTION.toMillis();
        // Without a block, a marker can't refuse a late commit, so fences are kept.
        String expired = "issued_ms < " + horizon + (Client.isMariaDb(connection) ? "" : " AND committed");
        // Rows are found without locks and deleted by key, so that no commit waits for the sweep.
        List<String> doomed = new ArrayList<>(Queries.list(
                connection,
                "SELECT HEX(connection_id), MAX(seq) FROM " + tables.markers()
                        + " WHERE committed GROUP BY connection_id HAVING COUNT(*) > 1 LIMIT " + SWEPT_AT_ONCE,
                row -> "X'" + row.getString(1) + "' AND seq < " + row.getLong(2) + " AND committed"));
        doomed.addAll(Queries.list(
                connection,
                "SELECT HEX(connection_id), MAX(seq) FROM " + tables.markers() + " WHERE " + expired
                        + " GROUP BY connection_id LIMIT " + SWEPT_AT_ONCE,
                row -> "X'" + row.getString(1) + "' AND seq <= " + row.getLong(2) + " AND " + expired));
        writing(connection, () -> {
            client.send(
                    connection,
                    "UPDATE " + tables.format() + " SET complete_since_ms = GREATEST(complete_since_ms, " + horizon
                            + "), swept_ms = " + now + " WHERE only_row = TRUE");
            for (String rows : doomed) {
                client.send(connection, "DELETE FROM " + tables.markers() + " WHERE connection_id = " + rows);
            }
            return true;
        });
    }

    /** Runs work able to write, and at READ COMMITTED, which locks no gaps, unless the binary log's format forbids it. */
    private <T> T writing(Connection connection, Queries.Work<T> work) throws SQLException {
        boolean logsStatements = Queries.test(connection, "SELECT @@log_bin AND @@binlog_format = 'STATEMENT'");
        return Queries.inTransaction(connection, () -> {
            client.send(
                    connection,
                    "SET TRANSACTION READ WRITE, ISOLATION LEVEL "
                            + (logsStatements ? "REPEATABLE READ" : "READ COMMITTED"));
            return work.run();
        });
    }
}
