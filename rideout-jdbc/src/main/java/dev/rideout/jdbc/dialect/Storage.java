package dev.rideout.jdbc.dialect;

import dev.rideout.jdbc.sql.SqlProfile;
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

    /** Whether a statement writes where the last survey can't speak for it, so that another should come first. */
    boolean wantsSurvey(SqlProfile profile);

    /** Called after each of the application's statements, since it may have changed the catalog. */
    void ran(SqlProfile profile);

    /** Grows whenever one may have. */
    long version();

    /** Whether any routine, trigger or view may ask for the last key drawn. It is cheaper than {@link #recallsKey}. */
    boolean anyRecallsKey(Connection connection) throws SQLException;

    /** Whether one that this statement reaches may. */
    boolean recallsKey(Connection connection, SqlProfile profile) throws SQLException;
}
