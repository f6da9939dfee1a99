package dev.rideout.cli.guard;

import dev.rideout.cli.command.UsageException;
import dev.rideout.cli.command.Vendor;
import dev.rideout.jdbc.CommitGuard;
import dev.rideout.outbox.OutboxSchema;
import dev.rideout.spi.Settings;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;

/** The steps of {@code rideout schema --apply}. Each can be run again. */
record Installer(Connection connection, Vendor vendor, String guardSchema, String outboxSchema) {
    enum Result {
        INSTALLED,
        CURRENT,
        /** There is no outbox, and this user may not create one. */
        DENIED;

        @Override
        public String toString() {
            return Settings.word(this);
        }
    }

    Result guard() {
        try {
            return CommitGuard.install(connection, guardSchema) ? Result.INSTALLED : Result.CURRENT;
        } catch (SQLException e) {
            throw new UsageException("Cannot install the commit guard", e);
        }
    }

    Result outbox() {
        boolean existed = true;
        try {
            existed = OutboxSchema.exists(connection, outboxSchema);
            return OutboxSchema.install(connection, outboxSchema) ? Result.INSTALLED : Result.CURRENT;
        } catch (SQLException e) {
            if (!existed && vendor.lacksRights(e)) {
                return Result.DENIED;
            }
            throw new UsageException("The commit guard is in place, but the outbox is not", e);
        }
    }

    /** What to do about {@link Result#DENIED}. */
    String advice() {
        String place = vendor.isMysqlFamily() ? "database" : "schema";
        return "this user may not create tables in the " + place + " " + outboxSchema
                + ". Have an administrator run this command with --grant USER, or give --schema the name of a " + place
                + " that the user owns, and give the application and its relays the same schema.";
    }

    void grant(String user) {
        try {
            OutboxSchema.grant(connection, outboxSchema, user);
            if (vendor.isMysqlFamily()) {
                grantGuard(user);
            }
        } catch (SQLException e) {
            throw new UsageException("The tables are in place, but the rights were not granted", e);
        }
    }

    /** The other databases' guards are open to every user. This one is in its own database or in the URL's. */
    private void grantGuard(String user) throws SQLException {
        List<String> tables = new ArrayList<>();
        try (PreparedStatement query = connection.prepareStatement("""
                SELECT table_schema, table_name FROM information_schema.tables WHERE table_schema IN (?, DATABASE())
                AND table_name IN ('rideout_commit_guard', 'rideout_guard_format')""")) {
            query.setString(1, guardSchema);
            try (ResultSet row = query.executeQuery()) {
                while (row.next()) {
                    tables.add(quoted(row.getString(1)) + "." + quoted(row.getString(2)));
                }
            }
        }
        int at = user.lastIndexOf('@');
        String account = at < 0 ? quoted(user) : quoted(user.substring(0, at)) + "@" + quoted(user.substring(at + 1));
        try (Statement statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            for (String table : tables) {
                statement.execute("GRANT SELECT, INSERT, UPDATE, DELETE ON " + table + " TO " + account);
            }
        }
    }

    private static String quoted(String name) {
        return "`" + name.replace("`", "``") + "`";
    }
}
