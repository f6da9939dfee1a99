package dev.rideout.jdbc.session;

import dev.rideout.jdbc.sql.SqlProfile;
import dev.rideout.jdbc.sql.TableUse;
import java.util.HashSet;
import java.util.Set;

/** What a transaction's statements have named, for recovery to look up in the catalog. */
final class Footprint {
    private static final int MAX_REMEMBERED = 1024;

    final Set<String> routines = new HashSet<>();
    final Set<TableUse> tables = new HashSet<>();

    /** The statements from before its first write. */
    final Set<SqlProfile> reads = new HashSet<>();

    void add(SqlProfile profile, boolean beforeFirstWrite) {
        if (tables.size() < MAX_REMEMBERED) {
            tables.addAll(profile.tables());
        } else if (!tables.containsAll(profile.tables())) {
            tables.add(new TableUse(TableUse.ANY, true));
        }
        if (routines.size() < MAX_REMEMBERED) {
            routines.addAll(profile.routines());
        }
        if (beforeFirstWrite) {
            reads.add(profile);
        }
    }

    /** Whether there are more reads than are worth looking up, so that they must count as a write. */
    boolean hasTooManyReads() {
        return reads.size() >= MAX_REMEMBERED;
    }
}
