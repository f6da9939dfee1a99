package dev.rideout.outbox.store;

import dev.rideout.jdbc.install.MysqlInstaller;
import dev.rideout.jdbc.install.PostgresInstaller;
import dev.rideout.outbox.Outcome;
import java.sql.SQLException;
import java.sql.SQLNonTransientException;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Brings some formats' tables up to date: unasked, only where that harms nothing, or at an administrator's wish. */
public record Installation(List<Format> formats) {
    /** A regular expression for the names of the tables of every format. */
    static final String TABLES = "(outbox|inbox)(_[a-z_]+)?";

    private static final int ATTEMPTS = 20;

    public void asGuest(Store store) throws SQLException {
        untilDone(store, sql -> run(sql, true));
    }

    /**
     * Starts again, on another connection, if a lost one has left the work undone or in doubt. Besides an outage, H2's
     * internal errors in a race between two installers look like that. It also starts again if it gave up waiting for another
     * installer, as when many instances start at once.
     */
    static <T> T untilDone(Store store, Store.Work<T> repeatable) throws SQLException {
        for (int attempt = 1; ; attempt++) {
            try {
                return store.autocommit(repeatable);
            } catch (SQLException e) {
                if (attempt == ATTEMPTS
                        || !Set.of("08007", "40001", "55P03").contains(String.valueOf(e.getSQLState()))) {
                    throw e;
                }
            }
        }
    }

    /** On a connection in autocommit. Returns false if the tables were up to date. */
    public boolean asAdministrator(Sql sql) throws SQLException {
        return run(sql, false);
    }

    /** A table of the user's that stands in the way. */
    Optional<String> foreignTable(Sql sql) throws SQLException {
        for (Format format : wanted(sql).formats) {
            Optional<String> table = format.foreignTable(sql);
            if (table.isPresent()) {
                return table;
            }
        }
        return Optional.empty();
    }

    /** The outbox brings the inbox along only as a convenience, so it leaves that out for a user's table of its name. */
    private Installation wanted(Sql sql) throws SQLException {
        return InboxTable.FORMAT.foreignTable(sql).isPresent() ? withoutExtraInbox() : this;
    }

    private Installation withoutExtraInbox() {
        return formats.indexOf(InboxTable.FORMAT) > 0
                ? new Installation(formats.stream()
                        .filter(format -> !format.equals(InboxTable.FORMAT))
                        .toList())
                : this;
    }

    private boolean run(Sql sql, boolean guest) throws SQLException {
        return !(guest && withoutExtraInbox().isCurrent(sql)) && wanted(sql).install(sql, guest);
    }

    private boolean install(Sql sql, boolean guest) throws SQLException {
        if (isCurrent(sql)) {
            return false;
        }
        String schema = sql.schema().name();
        Optional<String> taken = foreignTable(sql);
        if (taken.isPresent()) {
            throw new SQLNonTransientException(
                    "The schema " + schema + " has a table " + taken.get() + " that isn't Rideout's. Nothing was"
                            + " changed. Name another schema. "
                            + Location.howToName(formats.get(0).part()),
                    "55000");
        }
        try {
            switch (sql.dialect()) {
                case POSTGRESQL -> onPostgres(new PostgresInstaller(sql.connection(), schema, TABLES), sql, guest);
                case MYSQL -> onMysql(new MysqlInstaller(sql.connection(), schema), sql, guest);
                case H2 -> migrate(sql);
            }
            return true;
        } catch (SQLException e) {
            if (Outcome.of(e) instanceof Outcome.Unavailable) {
                throw e;
            }
            String advice = String.valueOf(e.getMessage()).contains("rideout schema")
                    ? ""
                    : "\nAs an administrator, run: rideout schema --apply --grant USER";
            throw new SQLNonTransientException(
                    "The " + formats.get(0).part() + " tables in schema " + schema
                            + " are missing, out of date or hidden from this user, and can't be installed: "
                            + e.getMessage() + advice,
                    e.getSQLState(),
                    e.getErrorCode(),
                    e);
        }
    }

    private void onPostgres(PostgresInstaller installer, Sql sql, boolean guest) throws SQLException {
        if (!guest) {
            installer.exclusively(() -> installer.createAsAdministrator(() -> migrate(sql)));
            return;
        }
        installer.exclusively(() -> {
            if (!isCurrent(sql)) {
                installer.createAsGuest(() -> migrate(sql));
            }
        });
    }

    private void onMysql(MysqlInstaller installer, Sql sql, boolean guest) throws SQLException {
        if (guest) {
            installer.check(false);
        }
        installer.create(() -> migrate(sql));
    }

    private boolean isCurrent(Sql sql) throws SQLException {
        for (Format format : formats) {
            if (format.version(sql) < format.versions().size()) {
                return false;
            }
        }
        return true;
    }

    private void migrate(Sql sql) throws SQLException {
        for (Format format : formats) {
            format.migrate(sql);
        }
    }
}
