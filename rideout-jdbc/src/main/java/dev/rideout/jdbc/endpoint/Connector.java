package dev.rideout.jdbc.endpoint;

import dev.rideout.Event;
import dev.rideout.jdbc.dialect.Backend;
import dev.rideout.jdbc.dialect.Dialect;
import dev.rideout.jdbc.dialect.Guard;
import dev.rideout.spi.Causes;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.SQLNonTransientConnectionException;
import java.sql.SQLNonTransientException;
import java.time.Duration;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Opens physical connections: connects, shakes hands, finds or installs the guard, and checks the history. */
final class Connector {
    private final Endpoint endpoint;
    private final Driver driver;
    private final Dialect dialect;
    private final String url;
    private final Guard guard;
    private final AtomicBoolean warnedUnguarded = new AtomicBoolean();
    private volatile @Nullable Defaults defaults;

    /** The server is away, as opposed to refusing this request. */
    static final class Unreachable extends SQLException {
        private final SQLException failure;

        Unreachable(SQLException failure) {
            super(null, failure.getSQLState(), failure);
            this.failure = failure;
        }

        SQLException failure() {
            return failure;
        }
    }

    Connector(Endpoint endpoint, RideoutUrl target, Dialect dialect) throws SQLException {
        this.endpoint = endpoint;
        this.driver = target.vendor().driver();
        this.dialect = dialect;
        this.url = target.vendorUrl();
        this.guard = dialect.guard(endpoint.options().guardSchema());
    }

    @Nullable
    Defaults defaults() {
        return defaults;
    }

    /** Opens a connection in autocommit, with no state restored. */
    Link open(Properties login) throws SQLException {
        Connection connection = connect(login);
        try {
            if (defaults == null) {
                defaults = Defaults.of(connection, dialect);
            }
            connection.setAutoCommit(true);
            long handshakeNanos = System.nanoTime();
            Backend backend = dialect.handshake(connection, url);
            Guard.Installation installation = installation(connection, backend);
            Link link = installation == null
                    ? new Link(connection, dialect, backend, handshakeNanos, null, "")
                    : new Link(connection, dialect, backend, handshakeNanos, guard, installation.id());
            endpoint.history().admit(link);
            if (installation != null) {
                endpoint.janitor().lastSwept(Duration.ofMillis(backend.clockMillis() - installation.sweptMillis()));
            }
            return link;
        } catch (SQLException e) {
            boolean lost = lost(connection, e);
            Link.quietly(connection::close);
            throw lost ? new Unreachable(e) : e;
        } catch (RuntimeException e) {
            Link.quietly(connection::close);
            throw e;
        }
    }

    private Connection connect(Properties login) throws SQLException {
        Connection connection;
        try {
            // Some drivers write into the properties that they are given.
            connection = driver.connect(url, (Properties) login.clone());
        } catch (SQLException e) {
            throw dialect.isOutage(e) ? new Unreachable(e) : e;
        }
        if (connection == null) {
            throw new SQLNonTransientConnectionException(
                    "The vendor's driver doesn't accept the URL of " + endpoint.name() + ". Check its form.", "08001");
        }
        return connection;
    }

    private boolean lost(Connection connection, SQLException failure) throws SQLException {
        return connection.isClosed() || dialect.classify(failure).endsConnection();
    }

    private Guard.@Nullable Installation installation(Connection connection, Backend backend) throws SQLException {
        if (backend.role() == Backend.Role.EMBEDDED) {
            return null;
        }
        try {
            Guard.Installation found = guard.find(connection);
            if (found != null || backend.role() == Backend.Role.REPLICA) {
                return found;
            }
            guard.install(connection);
            return guard.find(connection);
        } catch (SQLException e) {
            if (lost(connection, e) || e instanceof SQLFeatureNotSupportedException) {
                throw e;
            }
            unguarded(e);
            return null;
        }
    }

    private void unguarded(SQLException cause) throws SQLException {
        String problem = "The commit guard isn't installed in " + endpoint.name() + ", and this user can't install it ("
                + Causes.describe(cause) + "). ";
        if (endpoint.options().guardRequired()) {
            throw new SQLNonTransientException(
                    problem + "rideout.guard=required forbids running without it. Have an administrator run the SQL "
                            + "that \"rideout schema\" prints.",
                    "42501",
                    cause);
        }
        if (warnedUnguarded.compareAndSet(false, true)) {
            endpoint.alert(
                    Event.Alert.Kind.UNGUARDED,
                    problem + "Until an administrator runs this SQL, a commit whose reply is lost fails with SQLState "
                            + "08007:\n" + guard.script());
        }
    }
}
