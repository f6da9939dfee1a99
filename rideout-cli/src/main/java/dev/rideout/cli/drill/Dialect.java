package dev.rideout.cli.drill;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.SQLExceptionOverride;
import dev.rideout.cli.command.Vendor;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;

/** What the drill must ask of each database in its own way. */
final class Dialect {
    /** Connection broken, database closed, and database called at shutdown. */
    private static final Set<Integer> H2_CONNECTION_LOST = Set.of(90067, 90098, 90121);

    private Dialect() {}

    /** For example "PostgreSQL 15.4". */
    static String product(Connection connection) throws SQLException {
        DatabaseMetaData about = connection.getMetaData();
        return about.getDatabaseProductName() + " "
                + about.getDatabaseProductVersion().replaceFirst(" .*", "");
    }

    /** Driver settings for all contenders alike. */
    static Map<String, String> workloadSettings(Vendor vendor) {
        return switch (vendor) {
            // H2 gives up on a lock after 2 s, which a queue behind two late COMMITs outlasts.
            case H2 -> Map.of("LOCK_TIMEOUT", "20000");
            case POSTGRESQL -> Map.of();
        };
    }

    /**
     * HikariCP knows a dead connection by SQLState class 08, which H2 does not use. A busy pool then hands out dead
     * connections for good, and the drill would show that, and not the fault. This is the cure that a user would apply.
     */
    static void helpEviction(Vendor vendor, HikariConfig pool) {
        if (vendor == Vendor.H2) {
            pool.setExceptionOverride(new SQLExceptionOverride() {
                @java.lang.Override
                public SQLExceptionOverride.Override adjudicate(SQLException e) {
                    return H2_CONNECTION_LOST.contains(e.getErrorCode())
                            ? SQLExceptionOverride.Override.MUST_EVICT
                            : SQLExceptionOverride.Override.CONTINUE_EVICT;
                }
            });
        }
    }

    /** How many more connections the server would take, if it has a limit. */
    static OptionalInt freeConnections(Vendor vendor, Connection connection) throws SQLException {
        return switch (vendor) {
            case H2 -> OptionalInt.empty();
            case POSTGRESQL -> OptionalInt.of(count(connection, """
                    SELECT current_setting('max_connections')::int
                         - current_setting('superuser_reserved_connections')::int
                         - (SELECT sum(numbackends) FROM pg_catalog.pg_stat_database)"""));
        };
    }

    private static int count(Connection connection, String query) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery(query)) {
            row.next();
            return row.getInt(1);
        }
    }
}
