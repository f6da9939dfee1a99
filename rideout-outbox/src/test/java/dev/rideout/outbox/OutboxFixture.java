package dev.rideout.outbox;

import static org.awaitility.Awaitility.await;

import com.zaxxer.hikari.HikariDataSource;
import dev.rideout.Event;
import dev.rideout.Policy;
import dev.rideout.jdbc.Database;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.FaultProxy;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** Gives each test an outbox of its own, in a fresh schema on a shared server. */
abstract class OutboxFixture {
    static final Policy TWO_QUICK_ATTEMPTS = Policy.of(Map.of("max-attempts", "2", "initial-delay", "1ms"));

    private static final AtomicInteger SCHEMAS = new AtomicInteger();

    final List<Event> events = new CopyOnWriteArrayList<>();
    final String schema = "box_" + SCHEMAS.incrementAndGet();
    DatabaseServer server;
    Database db;
    Outbox outbox;

    private final List<AutoCloseable> resources = new CopyOnWriteArrayList<>();

    abstract Vendor vendor();

    @BeforeEach
    final void openOutbox() throws SQLException {
        server = vendor().server();
        db = database(server.url());
        outbox = outbox(db);
    }

    @AfterEach
    final void closeAll() throws Exception {
        for (int i = resources.size() - 1; i >= 0; i--) {
            resources.get(i).close();
        }
    }

    final <T extends AutoCloseable> T closeLater(T resource) {
        resources.add(resource);
        return resource;
    }

    final Database database(String url) throws SQLException {
        return closeLater(Database.builder(url)
                .user(vendor().owner().name())
                .password(vendor().owner().password())
                .poolSize(4)
                .open());
    }

    /** A pool over the vendor's own driver. It starts at its first use. */
    final HikariDataSource plain(String url) {
        HikariDataSource pool = closeLater(new HikariDataSource());
        pool.setJdbcUrl(url);
        pool.setUsername(vendor().owner().name());
        pool.setPassword(vendor().owner().password());
        pool.setMaximumPoolSize(3);
        return pool;
    }

    final Outbox outbox(Database database) throws SQLException {
        return Outbox.builder(database.dataSource()).schema(schema).open();
    }

    final FaultProxy proxy() {
        return closeLater(FaultProxy.start(DatabaseServer.HOST, server.port(), server.protocol()));
    }

    /** The vendor's own connection, in autocommit. */
    final Connection direct() throws SQLException {
        return closeLater(server.connect(DatabaseServer.DATABASE, vendor().owner()));
    }

    /** The vendor's own connection, in a transaction. */
    final Connection begin() throws SQLException {
        Connection connection = direct();
        connection.setAutoCommit(false);
        return connection;
    }

    final Relay.Builder relay(Outbox on, Subscription... subscriptions) {
        Relay.Builder builder = Relay.builder(on)
                .listener(events::add)
                .pollInterval(Duration.ofMillis(20))
                .stopTimeout(Duration.ofSeconds(1));
        List.of(subscriptions).forEach(builder::add);
        return builder;
    }

    final Relay start(Subscription... subscriptions) throws SQLException {
        return closeLater(relay(outbox, subscriptions).start());
    }

    final List<String> add(List<Message> messages) throws SQLException {
        return db.transaction(connection -> outbox.add(connection, messages));
    }

    /** Adds messages to the topic {@code t}. The key of "a1" is "a". */
    final List<String> add(String... texts) throws SQLException {
        return add(List.of(texts).stream().map(text -> message("t", text)).toList());
    }

    static Message message(String topic, String text) {
        return Message.to(topic).key(text.substring(0, 1)).payload(text);
    }

    final long count(String table) throws SQLException {
        try (Connection connection = server.connect(DatabaseServer.DATABASE, vendor().owner());
                Statement statement = connection.createStatement();
                ResultSet rows = statement.executeQuery("SELECT COUNT(*) FROM " + schema + "." + table)) {
            rows.next();
            return rows.getLong(1);
        }
    }

    final void execute(Connection connection, String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute(sql.replace("rideout.", schema + "."));
        }
    }

    final void awaitDrained(String destination) {
        eventually(() -> outbox.status().of(destination).messages() == 0);
    }

    final <T extends Event> List<T> eventsOf(Class<T> type) {
        return events.stream().filter(type::isInstance).map(type::cast).toList();
    }

    static void eventually(Callable<Boolean> condition) {
        await().pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(10))
                .atMost(Duration.ofSeconds(90))
                .until(condition);
    }
}
