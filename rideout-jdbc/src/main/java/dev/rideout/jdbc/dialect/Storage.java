package dev.rideout.jdbc.dialect;

import dev.rideout.jdbc.sql.TableUse;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The part of a {@link Dialect} for a database in which some tables keep a write although it is rolled back. */
public interface Storage {
    /** Why work that used these tables and routines may have left something behind; null if it can't have. */
    @Nullable
    String irreversible(Connection connection, Set<TableUse> tables, Set<String> routines, Set<Held> held)
            throws SQLException;

    /** Takes note of such tables, for when the server can't be asked. */
    void survey(Connection connection) throws SQLException;

    /** What the last {@link #survey} can say in place of {@link #irreversible}. */
    boolean suspects(Set<TableUse> tables, Set<String> routines);
}
