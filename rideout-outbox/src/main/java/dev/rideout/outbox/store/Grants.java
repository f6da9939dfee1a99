package dev.rideout.outbox.store;

import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Locale;

/** Gives a user the rights to the outbox's tables, and to no others in the schema. */
public final class Grants {
    private Grants() {}

    public static void give(Sql sql, String user) throws SQLException {
        String schema = sql.schema().name();
        String grantee = grantee(sql, user);
        List<String> tables = sql.list(
                "SELECT LOWER(table_name) FROM information_schema.tables WHERE LOWER(table_schema) = ?",
                row -> row.getString(1),
                schema);
        // Not through Sql, which would read braces in the name as words of its own.
        try (Statement statement = sql.connection().createStatement()) {
            statement.setEscapeProcessing(false);
            if (sql.dialect() == Dialect.POSTGRESQL) {
                statement.execute("GRANT USAGE ON SCHEMA " + schema + " TO " + grantee);
            }
            for (String table : tables) {
                if (table.matches(Installation.TABLES)) {
                    statement.execute(
                            "GRANT SELECT, INSERT, UPDATE, DELETE ON " + schema + "." + table + " TO " + grantee);
                }
            }
        }
    }

    private static String grantee(Sql sql, String user) {
        Text.name("user's name", user);
        int at = user.lastIndexOf('@');
        return switch (sql.dialect()) {
            case POSTGRESQL -> quote(user, "\"");
            case H2 -> quote(user.toUpperCase(Locale.ROOT), "\"");
            case MYSQL ->
                at < 0
                        ? quote(user, "`")
                        : quote(user.substring(0, at), "`") + "@" + quote(user.substring(at + 1), "`");
        };
    }

    private static String quote(String name, String mark) {
        return mark + name.replace(mark, mark + mark) + mark;
    }
}
