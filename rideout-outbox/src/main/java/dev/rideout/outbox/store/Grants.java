package dev.rideout.outbox.store;

import java.sql.SQLException;
import java.sql.Statement;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;

/** Gives a user the rights to the outbox's tables, and to no others in the schema. */
public final class Grants {
    private Grants() {}

    public static void give(Sql sql, Installation installation, String user) throws SQLException {
        String schema = sql.schema().identifier();
        String grantee = grantee(sql, user);
        Set<String> tables = new TreeSet<>();
        for (Format format : installation.formats()) {
            if (format.version(sql) > 0) {
                tables.addAll(format.tables(sql.dialect()).keySet());
            }
        }
        tables.retainAll(sql.tables());
        // Not through Sql, which would read braces in the name as words of its own.
        try (Statement statement = sql.connection().createStatement()) {
            statement.setEscapeProcessing(false);
            if (sql.dialect() == Dialect.POSTGRESQL) {
                statement.execute("GRANT USAGE ON SCHEMA " + schema + " TO " + grantee);
            }
            for (String table : tables) {
                statement.execute("GRANT SELECT, INSERT, UPDATE, DELETE ON " + schema + "." + table + " TO " + grantee);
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
