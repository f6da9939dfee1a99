package dev.rideout.outbox.store;

import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;

/**
 * A message in the inbox whose id others may have too. It gets two rows: the id's, as any message does, and one for
 * the id with its fingerprint. An id with no row of the second kind was stored by someone who knew nothing but the id,
 * and is taken to be this message's.
 */
public final class SharedId {
    /** No UTF-8 text holds this byte, so no id begins with it. */
    private static final byte MARK = (byte) 0xff;

    private static final int PREFIX = 1 + 2 * Long.BYTES;
    private static final int LONGEST_FINGERPRINT = 32;

    private final String consumer;
    private final byte[] id;
    private final byte[] content;

    public SharedId(String consumer, String id, byte[] fingerprint) {
        this.consumer = consumer;
        this.id = InboxTable.bytes(id);
        UUID hash = UUID.nameUUIDFromBytes(this.id);
        content = ByteBuffer.allocate(PREFIX + fingerprint.length)
                .put(MARK)
                .putLong(hash.getMostSignificantBits())
                .putLong(hash.getLeastSignificantBits())
                .put(fingerprint)
                .array();
    }

    /** Returns false if the message is there. Nothing may have been done since the savepoint. */
    public boolean record(Sql sql, Savepoint before, Duration retention) throws SQLException {
        int added = InboxTable.insert(sql, consumer, List.of(id, content), retention);
        if (added != 1) {
            return added == 2;
        }
        // The count doesn't say which row was new. The id's is locked first, as above, and is kept only with the other.
        sql.connection().rollback(before);
        boolean newId = InboxTable.insert(sql, consumer, List.of(id), retention) == 1;
        if (InboxTable.insert(sql, consumer, List.of(content), retention.plusMillis(1)) == 0) {
            sql.connection().rollback(before);
            return false;
        }
        return newId || hasOtherContent(sql);
    }

    private boolean hasOtherContent(Sql sql) throws SQLException {
        byte[] lowest = Arrays.copyOf(content, PREFIX);
        byte[] highest = Arrays.copyOf(lowest, PREFIX + LONGEST_FINGERPRINT);
        Arrays.fill(highest, PREFIX, highest.length, (byte) 0xff);
        // A plain read on MySQL would miss what was committed after the transaction's snapshot.
        return sql.number(
                        "SELECT 1 FROM {schema}.inbox WHERE consumer = ? AND message_id BETWEEN ? AND ?"
                                + " AND message_id <> ? LIMIT 1"
                                + (sql.dialect() == Dialect.MYSQL ? " LOCK IN SHARE MODE" : ""),
                        InboxTable.bytes(consumer),
                        lowest,
                        highest,
                        content)
                .isPresent();
    }
}
