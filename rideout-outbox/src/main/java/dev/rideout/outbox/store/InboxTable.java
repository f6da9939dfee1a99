package dev.rideout.outbox.store;

import java.nio.charset.StandardCharsets;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The ids that each consumer has seen. The primary key decides every race. */
public final class InboxTable {
    /** Names are stored as bytes, since MySQL's text comparisons ignore trailing spaces. */
    public static final Format FORMAT =
            new Format("inbox", List.of(dialect -> dialect.table("inbox", """
                    consumer {short_bytes} NOT NULL,
                    message_id {short_bytes} NOT NULL,
                    expires_ms BIGINT NOT NULL,
                    PRIMARY KEY (consumer, message_id)""", "inbox_expiry (expires_ms)")));

    private static final int BATCH = 500;
    private static final String ROW = "(?, ?, {now} + ?)";
    private static final String DELETE = "DELETE FROM {schema}.inbox WHERE consumer = ? AND message_id = ?";

    private InboxTable() {}

    /** Returns false if the id is there. Either way the transaction stays usable. */
    public static boolean record(Sql sql, String consumer, String id, Duration retention) throws SQLException {
        return insert(sql, consumer, List.of(bytes(id)), retention) == 1;
    }

    /**
     * Adds those of the keys that aren't there, in one round trip where the database can, and returns how many. Each
     * expires just after the one before it, so they are pruned in their order.
     */
    static int insert(Sql sql, String consumer, List<byte[]> keys, Duration retention) throws SQLException {
        if (sql.dialect() == Dialect.H2 && keys.size() > 1) {
            return insert(sql, consumer, keys.subList(0, 1), retention)
                    + insert(sql, consumer, keys.subList(1, keys.size()), retention.plusMillis(1));
        }
        List<Object> values = new ArrayList<>();
        for (int i = 0; i < keys.size(); i++) {
            values.addAll(List.of(bytes(consumer), keys.get(i), retention.toMillis() + i));
        }
        String rows = " INTO {schema}.inbox (consumer, message_id, expires_ms) VALUES "
                + String.join(", ", Collections.nCopies(keys.size(), ROW));
        try {
            return sql.update(
                    switch (sql.dialect()) {
                        case POSTGRESQL -> "INSERT" + rows + " ON CONFLICT DO NOTHING";
                        case MYSQL -> "INSERT IGNORE" + rows;
                        case H2 -> "INSERT" + rows;
                    },
                    values.toArray());
        } catch (SQLException e) {
            if (sql.dialect() == Dialect.H2 && "23505".equals(e.getSQLState())) {
                return 0;
            }
            throw e;
        }
    }

    /** Row by row and in short transactions, so that it locks nothing that a consumer needs. */
    public static long prune(Store store) throws SQLException {
        long pruned = 0;
        int batch;
        do {
            batch = store.transaction(sql -> {
                long now = sql.number("SELECT {now}").orElseThrow();
                List<@Nullable Object[]> old = sql.list(
                        "SELECT consumer, message_id FROM {schema}.inbox WHERE expires_ms < ? ORDER BY expires_ms LIMIT "
                                + BATCH,
                        row -> new @Nullable Object[] {row.getBytes(1), row.getBytes(2), now},
                        now);
                sql.batch(DELETE + " AND expires_ms < ?", old);
                return old.size();
            });
            pruned += batch;
        } while (batch == BATCH);
        return pruned;
    }

    static byte[] bytes(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }
}
