package dev.rideout.jdbc;

import dev.rideout.CircuitState;
import dev.rideout.Clock;
import dev.rideout.Listener;
import dev.rideout.Policy;
import dev.rideout.jdbc.endpoint.Endpoint;
import dev.rideout.jdbc.endpoint.Options;
import dev.rideout.jdbc.endpoint.RideoutUrl;
import dev.rideout.jdbc.pool.Pool;
import dev.rideout.jdbc.pool.SimpleDataSource;
import dev.rideout.jdbc.pool.Transactions;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * A database behind Rideout's driver, a HikariCP pool and a bulkhead. It needs HikariCP on the class path.
 *
 * <pre>{@code
 * try (Database db = Database.open("jdbc:postgresql://db/shop", "app", password)) {
 *     long id = db.transaction(connection -> placeOrder(connection, cart));
 * }
 * }</pre>
 */
public final class Database implements AutoCloseable {
    private static final int DEFAULT_POOL_SIZE = 10;

    private final Endpoint endpoint;
    private final Pool pool;
    private final Transactions transactions;
    private final DataSource dataSource;

    private Database(Endpoint endpoint, Pool pool) {
        this.endpoint = endpoint;
        this.pool = pool;
        this.transactions = new Transactions(endpoint);
        this.dataSource = new SimpleDataSource(pool::borrow);
    }

    /**
     * Connects with the default policy, and any {@code rideout.*} settings in the URL.
     *
     * @param url the vendor's URL, with or without {@code rideout:}
     * @throws SQLException the vendor's own, if the database can't be reached now or refuses the login
     */
    public static Database open(String url, String user, String password) throws SQLException {
        return builder(url).user(user).password(password).open();
    }

    /** Starts on a database with settings of its own. */
    public static Builder builder(String url) {
        return new Builder(url);
    }

    /**
     * Runs a block in a transaction and commits it. After a deadlock, a lock timeout, a serialization failure or a
     * refused replay, the block runs again in a fresh transaction, until the deadline. It never runs again once a
     * commit is in doubt.
     */
    public <T extends @Nullable Object> T transaction(TransactionBlock<T> block) throws SQLException {
        return transactions.run(pool::borrow, block);
    }

    /** The pool, for frameworks and for plain JDBC. */
    public DataSource dataSource() {
        return dataSource;
    }

    /** Where the database's circuit stands. */
    public CircuitState circuitState() {
        return endpoint.gate().state();
    }

    /** Closes the pool, and stops probing. */
    @Override
    public void close() {
        pool.close();
        endpoint.close();
    }

    /** Collects the settings of a {@link Database}. */
    public static final class Builder {
        private final String url;
        private final Properties properties = new Properties();
        private final List<Listener> listeners = new ArrayList<>();
        private Policy policy = Policy.defaults();
        private int poolSize;

        private Builder(String url) {
            this.url = url;
        }

        /** The user to connect as. */
        public Builder user(String user) {
            return property("user", user);
        }

        /** The user's password. */
        public Builder password(String password) {
            return property("password", password);
        }

        /** A property for the vendor's driver or, with the prefix {@code rideout.}, a setting for Rideout's. */
        public Builder property(String name, String value) {
            properties.setProperty(name, value);
            return this;
        }

        /** The policy. Settings in the URL and the properties override it. */
        public Builder policy(Policy policy) {
            this.policy = policy;
            return this;
        }

        /** Adds a listener for the database's events. */
        public Builder listener(Listener listener) {
            listeners.add(listener);
            return this;
        }

        /** How many connections to keep. The default is the policy's {@code max-concurrent}, or else 10. */
        public Builder poolSize(int size) {
            if (size < 1) {
                throw new IllegalArgumentException("poolSize must be at least 1, not " + size);
            }
            this.poolSize = size;
            return this;
        }

        /** Connects. It fails at once, with the vendor's error, if the database can't be reached or refuses the login. */
        public Database open() throws SQLException {
            RideoutUrl parsed;
            Options options;
            try {
                parsed = RideoutUrl.parse(url, properties);
                options = Options.of(policy, parsed.settings());
            } catch (IllegalArgumentException e) {
                throw RideoutDriver.badSetting(e);
            }
            Endpoint endpoint = new Endpoint(parsed, options, Clock.system());
            listeners.forEach(endpoint::addListener);
            int size =
                    poolSize > 0 ? poolSize : options.policy().maxConcurrent().orElse(DEFAULT_POOL_SIZE);
            return new Database(endpoint, new Pool(endpoint, parsed.login(), size));
        }
    }
}
