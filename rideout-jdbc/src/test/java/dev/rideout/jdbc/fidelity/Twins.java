package dev.rideout.jdbc.fidelity;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.jdbc.Fixtures;
import dev.rideout.testkit.Account;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.FaultProxy;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;

/** Two equal databases on one server: one for the vendor's driver, and one for Rideout's. */
final class Twins implements AutoCloseable {
    final Side vendor;
    final Side rideout;
    private final Engine engine;
    private final @Nullable DatabaseServer server;

    /** Uses a connection, and notes what it sees. */
    interface Example {
        void run(Connection connection, Side side, List<Object> seen) throws Exception;
    }

    private Twins(Engine engine) {
        this.engine = engine;
        this.server = engine.launcher == null ? null : engine.launcher.get();
        this.vendor = side("twin_one");
        Side other = side("twin_two");
        this.rideout = other.at(throughRideout(other.url()));
    }

    private Side side(String database) {
        if (server != null) {
            server.createDatabase(database);
        }
        Account account = server == null ? new Account("app", "") : server.user();
        String url = engine.url(server, server == null ? 0 : server.port(), database);
        try {
            return new Side(
                    engine,
                    database,
                    url,
                    account,
                    DriverManager.getConnection(url, account.name(), account.password()));
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }

    private static String throughRideout(String url) {
        return "jdbc:rideout:" + url.substring("jdbc:".length());
    }

    FaultProxy newProxy() {
        return Fixtures.unusedProxy(server.port(), server.protocol());
    }

    Side rideoutBehind(FaultProxy proxy) {
        return rideout.at(throughRideout(engine.url(server, proxy.port(), rideout.database())));
    }

    /** Asserts that both drivers see the same and commit the same, and returns what they saw. */
    List<Object> agreeOn(Example example) throws Exception {
        return agreeOn(Map.of(), example);
    }

    List<Object> agreeOn(Map<String, String> settings, Example example) throws Exception {
        List<Object> expected = run(vendor, settings, example);
        List<Object> actual = run(rideout, settings, example);
        assertThat(actual).as("what Rideout's caller saw").isEqualTo(expected);
        assertThat(rideout.contents()).as("what Rideout committed").isEqualTo(vendor.contents());
        return actual;
    }

    private static List<Object> run(Side side, Map<String, String> settings, Example example) throws Exception {
        side.reset();
        List<Object> seen = new ArrayList<>();
        try (Connection connection = side.connect(settings)) {
            example.run(connection, side, seen);
        }
        return seen;
    }

    @Override
    public void close() throws SQLException {
        try (server) {
            vendor.observer().close();
            rideout.observer().close();
        }
    }

    /** Gives a test its servers. Each starts at its first use and serves until the last test has run. */
    record Servers(Function<Engine, Twins> launch) {
        Twins of(Engine engine) {
            return launch.apply(engine);
        }
    }

    static final class Resolver implements ParameterResolver {
        @Override
        public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
            return parameter.getParameter().getType() == Servers.class;
        }

        @Override
        public Servers resolveParameter(ParameterContext parameter, ExtensionContext context) {
            ExtensionContext.Store store = context.getRoot().getStore(ExtensionContext.Namespace.create(Twins.class));
            return new Servers(engine -> store.computeIfAbsent(engine, Twins::new, Twins.class));
        }
    }
}
