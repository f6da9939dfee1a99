package dev.rideout.cli.drill.outbox;

import dev.rideout.jdbc.Database;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.PostgresServer;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;

/** One application's database, on a server of its own. Rideout's tables are in a schema of the same name. */
record Site(DatabaseServer server, String name) {
    /** A row of orders or of shipments. Its place says when it was inserted. */
    record Entry(String messageId, int customer, int turn, int place) {
        List<Object> content() {
            return List.of(messageId, customer, turn);
        }
    }

    /** Opens what {@link #login} describes. */
    static Database open(List<String> login, int poolSize) throws SQLException {
        return Database.builder(login.get(0))
                .user(login.get(1))
                .password(login.get(2))
                .poolSize(poolSize)
                .open();
    }

    /** The URL, the user and the password. */
    List<String> login() {
        return List.of(
                server.url(server.port(), name),
                server.user().name(),
                server.user().password());
    }

    /** No key refuses a message's second row. The server numbers the rows, so places go on across restarts. */
    void createTable(String table) throws SQLException {
        String place = server instanceof PostgresServer ? "SERIAL" : "INT INVISIBLE AUTO_INCREMENT UNIQUE";
        try (Connection connection = server.connect(name, server.user());
                Statement statement = connection.createStatement()) {
            statement.execute("CREATE TABLE " + table
                    + " (message_id VARCHAR(36) NOT NULL, customer INT NOT NULL, turn INT NOT NULL, place " + place
                    + ")");
        }
    }

    /** In the order of their places, as the vendor's own driver reads them. */
    List<Entry> entries(String table) throws SQLException {
        var entries = new ArrayList<Entry>();
        try (Connection connection = server.connect(name, server.user());
                Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery(
                        "SELECT message_id, customer, turn, place FROM " + table + " ORDER BY place")) {
            while (row.next()) {
                entries.add(new Entry(row.getString(1), row.getInt(2), row.getInt(3), row.getInt(4)));
            }
        }
        return entries;
    }
}
