package dev.rideout.outbox.store;

import java.sql.SQLException;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Tells whether a caller's connection leads to the database that the outbox's relays read. One that a router gave for
 * another tenant may have the same tables, which nobody reads.
 *
 * <p>A database is known by its name and by a random id among its {@link Notes}, which outlasts a failover. The server
 * is asked once for each URL, so adding costs no round trip.
 */
public final class OwnDatabase {
    private static final String ID = "id:";
    private static final int MOST_URLS = 1000;

    private final String name;
    private final @Nullable String id;
    private final Set<String> urls = ConcurrentHashMap.newKeySet();

    private OwnDatabase(String name, @Nullable String id, String url) {
        this.name = name;
        this.id = id;
        urls.add(url);
    }

    public static OwnDatabase of(Store store) throws SQLException {
        return Installation.untilDone(store, sql -> {
            if (Notes.read(sql, ID).isEmpty()) {
                // The id is in the key, so that it can't collide with one that logical replication brings.
                Notes.offer(sql, ID + UUID.randomUUID().toString().substring(0, 28), 0);
            }
            String id = Notes.read(sql, ID).keySet().stream().findFirst().orElse(null);
            return new OwnDatabase(name(sql), id, ConnectionSource.url(sql.connection()));
        });
    }

    /** Throws {@link IllegalStateException} if the connection leads elsewhere. It writes nothing. */
    public void require(Sql sql, String noun) throws SQLException {
        String url = ConnectionSource.url(sql.connection());
        if (urls.contains(url)) {
            return;
        }
        if (!name.equals(name(sql)) || lacksId(sql)) {
            throw new IllegalStateException("This connection leads to another database than the outbox's, so no relay"
                    + " would see the " + noun + ". Nothing was written. If the data source routes by tenant, open an"
                    + " outbox and start a relay on each tenant's own data source.");
        }
        // A URL may hold a token that changes.
        if (urls.size() >= MOST_URLS) {
            urls.clear();
        }
        urls.add(url);
    }

    /** A table that is hidden from the login, or that a test has emptied, proves nothing. */
    private boolean lacksId(Sql sql) throws SQLException {
        Map<String, Integer> notes = Notes.read(sql, "");
        return id != null && !notes.isEmpty() && !notes.containsKey(id);
    }

    /** On MariaDB and MySQL every connection to the server reaches the tables, whichever database it uses. */
    private static String name(Sql sql) throws SQLException {
        return switch (sql.dialect()) {
            case POSTGRESQL -> sql.text("SELECT pg_catalog.current_database()");
            case H2 -> sql.text("SELECT DATABASE()");
            case MYSQL -> "";
        };
    }
}
