package dev.rideout.cli.drill;

import dev.rideout.cli.command.Login;
import dev.rideout.cli.command.UsageException;
import dev.rideout.cli.command.Vendor;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.H2Server;
import dev.rideout.testkit.PostgresServer;
import java.io.UncheckedIOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Map;
import java.util.Optional;

/** A server process that the drill starts for itself, and may really kill. */
final class PrivateTarget implements Target {
    private final Vendor vendor;
    private final DatabaseServer server;
    private final String description;

    private PrivateTarget(Vendor vendor, DatabaseServer server) throws SQLException {
        this.vendor = vendor;
        this.server = server;
        try (Connection connection = server.connect();
                Statement statement = connection.createStatement()) {
            statement.execute("CREATE SCHEMA " + schema());
            description = "a private " + Dialect.product(connection);
        }
    }

    static PrivateTarget launch(Vendor vendor) throws SQLException {
        DatabaseServer server;
        try {
            server = switch (vendor) {
                case H2 -> H2Server.launch();
                case POSTGRESQL -> PostgresServer.launch();
            };
        } catch (IllegalStateException | UncheckedIOException e) {
            throw new UsageException("Cannot start a private " + vendor + " server", e);
        }
        try {
            return new PrivateTarget(vendor, server);
        } catch (SQLException | RuntimeException e) {
            server.close();
            throw e;
        }
    }

    @Override
    public String description() {
        return description;
    }

    @Override
    public Login direct() {
        return new Login(
                vendor, server.url(), server.user().name(), server.user().password());
    }

    @Override
    public FaultProxy newProxy() {
        return FaultProxy.before(server);
    }

    @Override
    public Login through(FaultProxy proxy) {
        return direct().at(server.url(proxy));
    }

    @Override
    public String schema() {
        return "drill";
    }

    @Override
    public Map<String, String> settings() {
        return Map.of();
    }

    @Override
    public Optional<DatabaseServer> server() {
        return Optional.of(server);
    }

    @Override
    public boolean showsCommits() {
        return true;
    }

    @Override
    public void close() {
        server.close();
    }
}
