package dev.rideout.jdbc.dialect.h2;

import dev.rideout.jdbc.dialect.Guard;
import dev.rideout.jdbc.dialect.Marker;
import dev.rideout.jdbc.dialect.Obstacle;
import dev.rideout.jdbc.dialect.Queries;
import dev.rideout.jdbc.dialect.SweepBatch;
import dev.rideout.jdbc.dialect.Ticket;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Stream;
import org.h2.api.ErrorCode;
import org.jspecify.annotations.Nullable;

/**
 * The guard on H2. H2's clock stands still within a transaction, so a marker can't refuse a late commit. Fences are
 * therefore kept for good: one row for each commit that was lost before it landed.
 */
final class H2Guard implements Guard {
    static final String NOW = "CAST(FLOOR(EXTRACT(EPOCH FROM CURRENT_TIMESTAMP) * 1000) AS BIGINT)";
    private static final int INSTALL_ATTEMPTS = 5;

    private static final Set<Integer> MISSING = Set.of(
            ErrorCode.SCHEMA_NOT_FOUND_1,
            ErrorCode.TABLE_OR_VIEW_NOT_FOUND_1,
            ErrorCode.TABLE_OR_VIEW_NOT_FOUND_WITH_CANDIDATES_2,
            ErrorCode.TABLE_OR_VIEW_NOT_FOUND_DATABASE_EMPTY_1,
            ErrorCode.NOT_ENOUGH_RIGHTS_FOR_1);

    private final String schema;

    H2Guard(String schema) {
        this.schema = schema;
    }

    @Override
    public String script(String database) {
        return String.join(";\n\n", steps()) + ";\n";
    }

    private List<String> steps() {
        return Stream.of(
                        "CREATE SCHEMA IF NOT EXISTS {schema}",
                        """
                        CREATE TABLE IF NOT EXISTS {schema}.commit_guard (
                            connection_id UUID NOT NULL,
                            seq BIGINT NOT NULL,
                            issued_ms BIGINT NOT NULL,
                            committed BOOLEAN NOT NULL,
                            PRIMARY KEY (connection_id, seq))""",
                        """
                        CREATE TABLE IF NOT EXISTS {schema}.guard_format (
                            only_row BOOLEAN PRIMARY KEY CHECK (only_row),
                            version INTEGER NOT NULL,
                            installation VARCHAR(12) NOT NULL,
                            complete_since_ms BIGINT NOT NULL,
                            swept_ms BIGINT NOT NULL)""",
                        "GRANT SELECT, INSERT, UPDATE, DELETE ON {schema}.commit_guard, {schema}.guard_format TO PUBLIC",
                        firstRow("RIGHT(CAST(RANDOM_UUID() AS VARCHAR), 12)"))
                .map(this::expand)
                .toList();
    }

    private static String firstRow(String id) {
        return """
                INSERT INTO {schema}.guard_format
                    SELECT TRUE, %s, %s, {now}, {now}
                    WHERE NOT EXISTS (SELECT 1 FROM {schema}.guard_format)""".formatted(FORMAT, id);
    }

    private String expand(String sql) {
        return sql.replace("{schema}", schema).replace("{now}", NOW);
    }

    @Override
    public @Nullable Installation find(Connection connection) throws SQLException {
        try {
            List<Installation> found = Queries.list(
                    connection,
                    expand("SELECT version, installation, swept_ms, (SELECT 1 FROM {schema}.commit_guard WHERE FALSE)"
                            + " FROM {schema}.guard_format"),
                    row -> Installation.of(row.getInt(1), row.getString(2), row.getLong(3)));
            return found.isEmpty() ? Installation.EMPTIED : found.get(0);
        } catch (SQLException e) {
            if (isOwnFailure(e)) {
                return null;
            }
            throw e;
        }
    }

    @Override
    public void checkInstallable(Connection connection) throws SQLException {
        if (connection.isReadOnly()) {
            throw Obstacle.passing("This database is read-only.", "25006");
        }
        // H2 shows a user neither their own rights nor their roles', so only trying can tell more.
    }

    @Override
    public void installAsGuest(Connection connection) throws SQLException {
        checkInstallable(connection);
        try {
            install(connection);
        } catch (SQLException e) {
            if (e.getErrorCode() != ErrorCode.ADMIN_RIGHTS_REQUIRED
                    && e.getErrorCode() != ErrorCode.NOT_ENOUGH_RIGHTS_FOR_1) {
                throw e;
            }
            throw Obstacle.ofRights(
                    "This login may not create tables in the schema " + schema + ". " + Obstacle.ASK_ADMINISTRATOR);
        }
    }

    @Override
    public void renew(Connection connection, String id) throws SQLException {
        try {
            Queries.execute(
                    connection,
                    expand(firstRow("COALESCE(NULLIF(?, ''), RIGHT(CAST(RANDOM_UUID() AS VARCHAR), 12))")),
                    id);
        } catch (SQLException e) {
            if (e.getErrorCode() != ErrorCode.DUPLICATE_KEY_1) {
                throw e;
            }
        }
    }

    @Override
    public boolean install(Connection connection) throws SQLException {
        if (find(connection) != null) {
            return false;
        }
        // IF NOT EXISTS still demands the right to create, which the owner of a ready-made schema may lack.
        boolean hasSchema = Queries.test(
                connection,
                "SELECT COUNT(*) > 0 FROM information_schema.schemata WHERE LOWER(schema_name) = ?",
                schema);
        if (Queries.list(
                        connection,
                        "SELECT LOWER(table_name) FROM information_schema.tables WHERE LOWER(table_schema) = ?"
                                + " AND LOWER(table_name) IN ('commit_guard', 'guard_format')",
                        row -> row.getString(1),
                        schema)
                .equals(List.of("guard_format"))) {
            // The markers alone were dropped, and the old installation would vouch for their absence.
            Queries.execute(connection, expand("DELETE FROM {schema}.guard_format"));
        }
        for (String sql : steps().subList(hasSchema ? 1 : 0, steps().size())) {
            // H2's DDL isn't transactional. The loser of a race finds the step done when it tries again.
            for (int attempt = 1; ; attempt++) {
                try {
                    Queries.execute(connection, sql);
                    break;
                } catch (SQLException e) {
                    if (attempt == INSTALL_ATTEMPTS || connection.isClosed()) {
                        throw e;
                    }
                }
            }
        }
        return true;
    }

    @Override
    public Marker marker(Connection connection, Site site) throws SQLException {
        PreparedStatement commit =
                connection.prepareStatement(expand("INSERT INTO {schema}.commit_guard VALUES (?, ?, ?, TRUE); COMMIT"));
        return (ticket, work, committer) -> {
            Queries.bind(commit, ticket.connection(), ticket.sequence(), ticket.issuedMillis());
            commit.execute();
            return Receipt.MARKED;
        };
    }

    @Override
    public boolean isOwnFailure(SQLException failure) {
        return MISSING.contains(failure.getErrorCode());
    }

    @Override
    public Verdict fence(Connection connection, Ticket ticket) throws SQLException {
        try {
            Queries.execute(
                    connection,
                    expand("INSERT INTO {schema}.commit_guard VALUES (?, ?, ?, FALSE)"),
                    ticket.connection(),
                    ticket.sequence(),
                    ticket.issuedMillis());
        } catch (SQLException e) {
            // The row that is there may be the marker or an earlier fence. Only its flag says which.
            if (e.getErrorCode() != ErrorCode.DUPLICATE_KEY_1) {
                throw e;
            }
        }
        return Queries.one(
                connection,
                expand("""
                        SELECT (SELECT committed FROM {schema}.commit_guard WHERE connection_id = ? AND seq = ?),
                               (SELECT complete_since_ms FROM {schema}.guard_format WHERE installation = ?)"""),
                row -> Verdict.of(row.getBoolean(1), ticket, row.wasNull() ? null : row.getObject(2, Long.class)),
                ticket.connection(),
                ticket.sequence(),
                ticket.installation());
    }

    @Override
    public boolean remembers(Connection connection, Ticket ticket) throws SQLException {
        return Queries.test(connection, expand("""
                SELECT COALESCE((SELECT ? < complete_since_ms FROM {schema}.guard_format), FALSE) OR EXISTS (
                    SELECT 1 FROM {schema}.commit_guard WHERE connection_id = ? AND seq >= ? AND committed)"""), ticket.issuedMillis(), ticket.connection(), ticket.sequence());
    }

    @Override
    public OptionalLong sweep(Connection connection, long from, int rows) throws SQLException {
        long now = Queries.one(connection, "SELECT " + NOW, row -> row.getLong(1));
        long horizon = now - RETENTION.toMillis();
        SweepBatch batch = SweepBatch.read(
                connection, expand("{schema}.commit_guard"), "committed AND issued_ms < " + horizon, from, rows);
        // The horizon is committed first, so that no fence trusts the absence of a row that is being deleted.
        Queries.execute(
                connection,
                expand("UPDATE {schema}.guard_format SET complete_since_ms = GREATEST(complete_since_ms, ?)")
                        + (batch.next().isEmpty() ? ", swept_ms = " + now : ""),
                horizon);
        for (String condition : batch.deletions()) {
            Queries.execute(connection, expand("DELETE FROM {schema}.commit_guard WHERE ") + condition);
        }
        return batch.next();
    }
}
