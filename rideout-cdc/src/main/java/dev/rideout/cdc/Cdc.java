package dev.rideout.cdc;

import dev.rideout.outbox.Source;
import dev.rideout.spi.Settings;
import java.sql.SQLException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Wakes a relay from the database's log, so that it doesn't poll. While the log can't be read, the relay polls, raises
 * an alert and keeps trying. This object holds only settings, and any number of relays may use it.
 *
 * <pre>{@code
 * Relay relay = Relay.builder(outbox).source(Cdc.of(url, user, password)).add(subscription).start();
 * }</pre>
 */
public final class Cdc implements Source {
    private final Address address;
    private final Pace pace;

    private Cdc(Address address, Pace pace) {
        this.address = address;
        this.pace = pace;
    }

    /**
     * Reads the log of the outbox's database, on connections of its own. It connects to nothing yet.
     *
     * @param url the vendor's JDBC URL, or a {@code jdbc:rideout:} one. Of several hosts, the writable one is followed
     * @param user null if the URL has it, as is the password
     * @throws IllegalArgumentException if the database has no log to read, or a setting of the URL can't be honoured
     */
    public static Cdc of(String url, @Nullable String user, @Nullable String password) {
        return new Cdc(Address.parse(url, user, password), Pace.DEFAULT);
    }

    /**
     * A copy that tests the stream with a small commit at each {@code interval}, 2 s by default, and gives it up when
     * none has come through for {@code timeout}, 10 s by default.
     */
    public Cdc heartbeat(Duration interval, Duration timeout) {
        if (interval.compareTo(Duration.ofMillis(10)) < 0 || interval.compareTo(Duration.ofMinutes(10)) > 0) {
            throw Settings.invalid("heartbeat interval", Settings.text(interval), "a duration from 10ms to 10m");
        }
        if (timeout.compareTo(interval.multipliedBy(3)) < 0 || timeout.compareTo(Duration.ofHours(1)) > 0) {
            throw Settings.invalid("heartbeat timeout", Settings.text(timeout), "from three intervals to 1h");
        }
        return new Cdc(address, new Pace(interval, timeout));
    }

    /**
     * Removes PostgreSQL's replication slot and publication for the outbox in this schema. A binlog has neither.
     *
     * @return whether there was anything to remove
     * @throws SQLException with SQLState 55000, and nothing removed, if a relay is using the slot
     */
    public boolean dropSlot(String schema) throws SQLException {
        return log(schema).remove();
    }

    /**
     * Creates PostgreSQL's publication if it is missing.
     *
     * @throws SQLException with SQLState 55000 and the setting's name, if the server or the user is not set up
     */
    @Override
    public void check(String schema) throws SQLException {
        log(schema).check();
    }

    @Override
    public Feed start(String schema, Watcher watcher) {
        return Follower.start(log(schema), pace, watcher);
    }

    private ChangeLog log(String schema) {
        // The name goes into SQL and into patterns as it is.
        if (!schema.matches(address.isPostgres() ? "[a-z_][a-z0-9_]{0,62}" : "[\\w-]{1,64}")) {
            throw Settings.invalid("schema", schema, "up to 63 lower-case letters, digits and underscores");
        }
        return address.isPostgres() ? new PostgresLog(address, schema, pace) : new Binlog(address, schema, pace);
    }
}
