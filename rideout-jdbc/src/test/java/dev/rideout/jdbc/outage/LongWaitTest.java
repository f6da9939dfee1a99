package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.Fixtures.unusedProxy;
import static dev.rideout.jdbc.outage.Sql.eventually;
import static dev.rideout.jdbc.outage.Sql.execute;
import static dev.rideout.jdbc.outage.Sql.number;
import static dev.rideout.jdbc.outage.Sql.stateOf;
import static dev.rideout.jdbc.outage.Sql.text;
import static dev.rideout.jdbc.outage.Sql.update;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Event;
import dev.rideout.jdbc.RideoutConnection;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.PostgresServer;
import dev.rideout.testkit.Replication;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.postgresql.PGConnection;

/**
 * A healthy server may be silent for as long as it likes. These waits take a minute, so they all run at once, on servers
 * of their own.
 */
class LongWaitTest {
    private static final int SECONDS = 60;
    private static final ExecutorService THREADS = Executors.newCachedThreadPool();
    private static final List<AutoCloseable> RESOURCES = new ArrayList<>();
    private static final List<Wait> WAITS = new ArrayList<>();

    /** @param askedAbout whether Rideout should have looked into the silence */
    private record Wait(String name, FaultProxy proxy, boolean askedAbout, List<Event> events, Future<?> end) {
        @Override
        public String toString() {
            return name;
        }
    }

    private interface Work {
        void run(Connection connection, FaultProxy proxy) throws Exception;
    }

    static List<Wait> start() throws Exception {
        if (WAITS.isEmpty()) {
            for (Vendor vendor : BlackHoleTest.vendors()) {
                DatabaseServer server = keep(vendor.launch());
                startOnAny(vendor, server);
                if (server instanceof PostgresServer postgres) {
                    startOnPostgres(vendor, postgres);
                }
            }
        }
        return WAITS;
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("start")
    void isNeverDisturbed(Wait wait) throws Exception {
        wait.end().get();

        assertThat(wait.events()).isEmpty();
        System.out.println(wait + ": " + (wait.proxy().accepted() - 1) + " side connections");
        assertThat(wait.proxy().accepted()).isBetween(wait.askedAbout() ? 2 : 1, wait.askedAbout() ? 2 * SECONDS : 1);
    }

    @AfterAll
    static void closeAll() throws Exception {
        THREADS.shutdownNow();
        for (int i = RESOURCES.size() - 1; i >= 0; i--) {
            RESOURCES.get(i).close();
        }
    }

    private static void startOnAny(Vendor vendor, DatabaseServer server) throws SQLException {
        Connection holder = keep(server.connect());
        execute(holder, "CREATE TABLE hot (id INT PRIMARY KEY, n INT)", "INSERT INTO hot VALUES (1, 0)");
        holder.setAutoCommit(false);
        update(holder, "UPDATE hot SET n = n + 1");

        begin(vendor + ": a query", server, true, (connection, proxy) -> {
            try {
                execute(connection, vendor.sleep(SECONDS));
            } finally {
                holder.commit();
            }
        });
        begin(vendor + ": a wait for a lock", server, true, (connection, proxy) -> {
            execute(connection, vendor.setLockTimeout(10 * SECONDS * 1000));
            update(connection, "UPDATE hot SET n = n + 1");
            assertThat(number(connection, "SELECT n FROM hot")).isEqualTo(2);
        });
    }

    private static void startOnPostgres(Vendor vendor, PostgresServer server) throws SQLException {
        String sleep = vendor.sleep(SECONDS);
        PostgresServer full =
                keep(PostgresServer.launch(Map.of("max_connections", "5", "superuser_reserved_connections", "0")));
        PostgresServer standby = keep(server.launchStandby(Replication.ASYNCHRONOUS));
        begin("a query while a standby answers", server, true, (connection, proxy) -> {
            proxy.redirect(standby.port());
            execute(connection, sleep);
        });
        begin("a query on a standby while its primary answers", standby, true, (connection, proxy) -> {
            proxy.redirect(server.port());
            execute(connection, sleep);
        });
        PostgresServer other = keep(PostgresServer.launch());
        try (Connection admin = other.connect(DatabaseServer.DATABASE, other.admin())) {
            execute(admin, "ALTER USER app PASSWORD '" + server.user().password() + "'");
        }
        begin("a query while another cluster answers", server, true, (connection, proxy) -> {
            proxy.redirect(other.port());
            execute(connection, sleep);
        });
        begin("a query while no connection slot is free", full, true, (connection, proxy) -> {
            List<Connection> hogs = new ArrayList<>();
            eventually(() -> stateOf(() -> hogs.add(full.connect())).equals("53300") && hogs.size() == 4);
            execute(connection, sleep);
            for (Connection hog : hogs) {
                hog.close();
            }
        });
        begin("a large result that comes in bursts", server, true, (connection, proxy) -> {
            String bursts = "SELECT repeat('x', 1000), CASE WHEN n % 2000 = 0 THEN pg_sleep(4) END"
                    + " FROM generate_series(1, 10000) n";
            try (Statement statement = connection.createStatement();
                    ResultSet rows = statement.executeQuery(bursts)) {
                int count = 0;
                while (rows.next()) {
                    count++;
                }
                assertThat(count).isEqualTo(10_000);
            }
        });
        begin("a wait for a notification", server, false, (connection, proxy) -> {
            execute(connection, "LISTEN news");
            Future<?> sender = THREADS.submit(() -> {
                try (Connection plain = server.connect()) {
                    return text(plain, "SELECT pg_notify('news', 'at last') FROM pg_sleep(20)");
                }
            });
            assertThat(connection
                            .unwrap(PGConnection.class)
                            .getNotifications(0)[0]
                            .getParameter())
                    .isEqualTo("at last");
            sender.get();
        });
    }

    private static void begin(String name, DatabaseServer server, boolean askedAbout, Work work) throws SQLException {
        FaultProxy proxy = keep(unusedProxy(server.port(), server.protocol()));
        Connection connection = keep(DriverManager.getConnection(
                OutageTest.viaRideout(server.url(proxy)),
                server.user().name(),
                server.user().password()));
        List<Event> events = new CopyOnWriteArrayList<>();
        connection.unwrap(RideoutConnection.class).addListener(events::add);
        WAITS.add(new Wait(name, proxy, askedAbout, events, THREADS.submit(() -> {
            work.run(connection, proxy);
            return null;
        })));
    }

    private static <T extends AutoCloseable> T keep(T resource) {
        RESOURCES.add(resource);
        return resource;
    }
}
