package dev.rideout.outbox;

import com.zaxxer.hikari.HikariDataSource;
import dev.rideout.testkit.Account;
import dev.rideout.testkit.DatabaseServer;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.sql.DataSource;

/** Fresh databases on a shared server, and pools to them that close with this. */
final class Databases implements AutoCloseable {
    final DatabaseServer server;

    private final List<HikariDataSource> pools = new ArrayList<>();

    Databases(Vendor vendor) {
        server = vendor.server();
    }

    static String freshName() {
        return "d" + UUID.randomUUID().toString().substring(0, 8);
    }

    String empty() {
        String name = freshName();
        server.createDatabase(name);
        return name;
    }

    /** One that holds a table {@code orders}. */
    String used() throws SQLException {
        String name = empty();
        run(pool(name), "CREATE TABLE orders (id INT)");
        return name;
    }

    HikariDataSource pool(String database) {
        return pool(database, server.user());
    }

    HikariDataSource pool(String database, Account account) {
        HikariDataSource pool = new HikariDataSource();
        pool.setJdbcUrl(server.url(server.port(), database));
        pool.setUsername(account.name());
        pool.setPassword(account.password());
        pool.setMinimumIdle(0);
        pools.add(pool);
        return pool;
    }

    HikariDataSource admin(String database) {
        return pool(database, server.admin());
    }

    /** Returns the first value of the last answer, or the empty text. */
    static String run(DataSource source, String... statements) throws SQLException {
        try (Connection connection = source.getConnection();
                Statement statement = connection.createStatement()) {
            for (String sql : statements) {
                statement.execute(sql);
            }
            ResultSet rows = statement.getResultSet();
            return rows != null && rows.next() ? rows.getString(1) : "";
        }
    }

    interface Work<T> {
        T run(Connection connection) throws SQLException;
    }

    static <T> T commit(DataSource source, Work<T> work) throws SQLException {
        try (Connection connection = source.getConnection()) {
            connection.setAutoCommit(false);
            T result = work.run(connection);
            connection.commit();
            return result;
        }
    }

    /** Runs a relay once, and returns the payloads of the messages and of the jobs of type {@code t}. */
    static List<String> drain(Outbox outbox) throws SQLException, InterruptedException {
        List<String> texts = new CopyOnWriteArrayList<>();
        Relay.builder(outbox)
                .add(Subscription.handler("d", delivery -> texts.add(delivery.text())))
                .add(Worker.of("t", delivery -> texts.add(delivery.text())))
                .runOnce();
        return texts;
    }

    @Override
    public void close() {
        pools.forEach(HikariDataSource::close);
    }
}
