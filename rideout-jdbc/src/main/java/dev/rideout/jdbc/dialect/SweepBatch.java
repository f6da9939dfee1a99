package dev.rideout.jdbc.dialect;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.HexFormat;
import java.util.List;
import java.util.OptionalLong;

/**
 * One batch of {@link Guard#sweep}, on a server where the guard has no functions. Rows are found without locks and deleted
 * by key, so that no commit waits for the sweep.
 *
 * @param deletions the conditions of the rows to delete, each on one connection's
 * @param next where the next batch starts; empty if this is the last
 */
public record SweepBatch(List<String> deletions, OptionalLong next) {
    private static final long LAST_PREFIX = 0xffffffffL;

    /** The rows of one connection. */
    private record Group(String hexId, int rows, int markers, long lastMarker, long lastExpired) {
        String key() {
            return "connection_id = X'" + hexId + "'";
        }
    }

    /**
     * Finds the batch's rows.
     *
     * @param expired the condition of a row that is past retention
     */
    public static SweepBatch read(Connection connection, String table, String expired, long from, int rows)
            throws SQLException {
        List<Group> groups = Queries.list(
                connection,
                """
                SELECT connection_id, COUNT(*), COUNT(CASE WHEN committed THEN 1 END), MAX(CASE WHEN committed THEN seq END),
                       COALESCE(MAX(CASE WHEN %s THEN seq END), -1)
                FROM (SELECT * FROM %s WHERE connection_id >= X'%s' ORDER BY connection_id, seq LIMIT %s) batch
                GROUP BY connection_id ORDER BY connection_id LIMIT %4$s""".formatted(expired, table, HexFormat.of().toHexDigits((int) from) + "0".repeat(24), rows),
                row -> new Group(
                        HexFormat.of().formatHex(row.getBytes(1)),
                        row.getInt(2),
                        row.getInt(3),
                        row.getLong(4),
                        row.getLong(5)));
        List<String> deletions = groups.stream()
                .<String>mapMulti((group, add) -> {
                    if (group.markers() > 1) {
                        add.accept(group.key() + " AND seq < " + group.lastMarker() + " AND committed");
                    }
                    if (group.lastExpired() >= 0) {
                        add.accept(group.key() + " AND seq <= " + group.lastExpired() + " AND " + expired);
                    }
                })
                .toList();
        if (groups.stream().mapToInt(Group::rows).sum() < rows) {
            return new SweepBatch(deletions, OptionalLong.empty());
        }
        // The last connection may have more rows, so the next batch starts with it again, unless that would change
        // nothing.
        long reached =
                HexFormat.fromHexDigitsToLong(groups.get(groups.size() - 1).hexId(), 0, 8);
        long next = deletions.isEmpty() && reached == from ? reached + 1 : reached;
        return new SweepBatch(deletions, next > LAST_PREFIX ? OptionalLong.empty() : OptionalLong.of(next));
    }
}
