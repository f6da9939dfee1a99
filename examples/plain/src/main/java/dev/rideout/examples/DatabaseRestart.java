package dev.rideout.examples;

import dev.rideout.testkit.Account;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.H2Server;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.concurrent.CompletableFuture;

/** Plain JDBC with a changed URL: the database is killed in the middle of a transaction, which then goes on. */
public final class DatabaseRestart {
    private DatabaseRestart() {}

    public static void main(String[] args) throws SQLException {
        try (DatabaseServer server = H2Server.launch()) {
            // The only change. PostgreSQL, MariaDB and MySQL take the same one.
            String url = server.url().replace("jdbc:", "jdbc:rideout:");

            Account user = server.user();
            try (Connection connection = DriverManager.getConnection(url, user.name(), user.password())) {
                Sql.update(connection, "CREATE TABLE basket (item VARCHAR(20))");
                connection.setAutoCommit(false);
                Sql.update(connection, "INSERT INTO basket VALUES (?)", "tea");

                server.kill();
                System.out.println("Killed the database, with the tea not yet committed");
                CompletableFuture<Void> restart = CompletableFuture.runAsync(server::start);

                // This waits for the server, replays the first INSERT, checks its result, and carries on.
                Sql.update(connection, "INSERT INTO basket VALUES (?)", "scones");
                connection.commit();
                restart.join();
            }

            try (Connection audit = server.connect()) {
                System.out.println("The basket holds " + Sql.column(audit, "SELECT item FROM basket ORDER BY item"));
            }
        }
    }
}
