package dev.rideout.cli.drill;

import dev.rideout.cli.command.Login;
import dev.rideout.cli.command.UsageException;
import dev.rideout.testkit.Address;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.FaultProxy;
import java.io.PrintWriter;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;

/** A user's database. Faults happen in the proxy alone, and all tables, the guard's too, are in one scratch schema. */
final class BorrowedTarget implements Target {
    private static final int DROP_TIMEOUT_SECONDS = 20;

    private final Login login;
    private final Address address;
    private final PrintWriter progress;
    private final String schema = "rideout_drill_"
            + HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextLong());
    private final boolean showsCommits;
    private final String description;

    /** Creates the scratch schema, after every check that could refuse the drill. */
    BorrowedTarget(Login login, Address address, int connectionsNeeded, PrintWriter progress) throws SQLException {
        this.progress = progress;
        this.login = login;
        this.address = address;
        showsCommits = tryProxy();
        try (Connection connection = login.connect();
                Statement statement = connection.createStatement()) {
            description = Dialect.product(connection) + " at " + address;
            OptionalInt free = Dialect.freeConnections(login.vendor(), connection);
            if (free.isPresent() && free.getAsInt() < connectionsNeeded) {
                throw new UsageException("These faults need " + connectionsNeeded + " connections, and the server has "
                        + free.getAsInt() + " free. The drill would lock out its other clients.");
            }
            try {
                statement.execute("CREATE SCHEMA " + schema);
            } catch (SQLException e) {
                throw new UsageException("Cannot create the drill's scratch schema", e);
            }
        }
    }

    /** Sends one COMMIT through a proxy, and returns whether the proxy saw it. */
    private boolean tryProxy() {
        var seen = new AtomicBoolean();
        try (FaultProxy proxy = newProxy()) {
            proxy.dropRequest(
                    request -> {
                        seen.compareAndSet(false, request.commits());
                        return false;
                    },
                    1);
            try (Connection connection = through(List.of(proxy)).connect();
                    Statement statement = connection.createStatement()) {
                // As SQL, because a driver may not send the commit of a transaction that touched no table.
                statement.execute("COMMIT");
            } catch (SQLException e) {
                throw new UsageException(
                        "The database answers, but not through the drill's proxy at " + DatabaseServer.HOST
                                + " (a TLS check of the host name cannot pass there)",
                        e);
            }
            if (proxy.accepted() == 0) {
                throw new UsageException("A setting in --url overrides its host, which bypasses the drill's proxy.");
            }
        }
        return seen.get();
    }

    @Override
    public String description() {
        return description;
    }

    @Override
    public Login direct() {
        return login;
    }

    @Override
    public List<FaultProxy> newProxies() {
        return List.of(newProxy());
    }

    private FaultProxy newProxy() {
        return FaultProxy.start(address.host(), address.port(), address.protocol());
    }

    @Override
    public Login through(List<FaultProxy> proxies) {
        return login.at(address.urlThrough(proxies.get(0).port()));
    }

    @Override
    public String schema() {
        return schema;
    }

    @Override
    public Map<String, String> settings() {
        return Map.of("guard-schema", schema);
    }

    @Override
    public Optional<DatabaseServer> server() {
        return Optional.empty();
    }

    @Override
    public boolean showsCommits() {
        return showsCommits;
    }

    @Override
    public void close() {
        String drop = "DROP SCHEMA " + schema + (login.vendor().isMysqlFamily() ? "" : " CASCADE");
        try (Connection connection = login.connect();
                Statement statement = connection.createStatement()) {
            statement.setQueryTimeout(DROP_TIMEOUT_SECONDS);
            statement.execute(drop);
        } catch (SQLException e) {
            // Said here, because this failure may be hidden behind the one that ended the drill, or behind Ctrl-C.
            progress.println("To clean up, run: " + drop);
            throw new UsageException("Cannot remove the scratch schema", e);
        }
    }
}
