package shop;

import dev.rideout.testkit.DatabaseServer;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;

/** Kills the server in the middle of a transaction, and audits what is left. */
final class Restart {
    private Restart() {}

    /** The unprotected run goes first, to show that the fault is one. */
    static void check(DatabaseServer server, Callable<Connection> bare, Callable<Connection> guarded) throws Exception {
        try (Connection connection = server.connect();
                Statement statement = connection.createStatement()) {
            statement.execute("CREATE TABLE orders (id INT)");
        }
        try {
            order(server, bare, 1);
            throw new AssertionError("The unprotected connection survived, so the restart proves nothing.");
        } catch (SQLException e) {
            System.out.println("without Rideout: SQLState " + e.getSQLState());
        }
        order(server, guarded, 11);

        List<Integer> found = orders(server);
        if (!found.equals(List.of(1, 11, 12, 13))) {
            throw new AssertionError("A write was lost or doubled: " + found);
        }
        System.out.println("with Rideout: no error, and each write is there once");
    }

    private static void order(DatabaseServer server, Callable<Connection> source, int id) throws Exception {
        try (Connection connection = source.call()) {
            insert(connection, id);
            connection.setAutoCommit(false);
            insert(connection, id + 1);
            server.kill();
            CompletableFuture<Void> back = CompletableFuture.runAsync(server::start);
            try {
                insert(connection, id + 2);
                connection.commit();
            } finally {
                back.join();
            }
        }
    }

    private static void insert(Connection connection, int id) throws SQLException {
        try (PreparedStatement insert = connection.prepareStatement("INSERT INTO orders VALUES (?)")) {
            insert.setInt(1, id);
            insert.executeUpdate();
        }
    }

    private static List<Integer> orders(DatabaseServer server) throws SQLException {
        var found = new ArrayList<Integer>();
        try (Connection connection = server.connect();
                Statement statement = connection.createStatement();
                ResultSet rows = statement.executeQuery("SELECT id FROM orders ORDER BY id")) {
            while (rows.next()) {
                found.add(rows.getInt(1));
            }
        }
        return found;
    }
}
