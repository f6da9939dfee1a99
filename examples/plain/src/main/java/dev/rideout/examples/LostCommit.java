package dev.rideout.examples;

import dev.rideout.testkit.Account;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.Fault;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.H2Server;
import dev.rideout.testkit.RequestMatcher;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;

/** The reply to a COMMIT is lost. The vendor's driver can't tell whether it landed, and Rideout finds out. */
public final class LostCommit {
    private LostCommit() {}

    public static void main(String[] args) throws SQLException {
        try (DatabaseServer server = H2Server.launch();
                FaultProxy network = FaultProxy.before(server);
                Connection audit = server.connect()) {
            Sql.update(audit, "CREATE TABLE payments (driver VARCHAR(20))");
            Fault lostReply = network.dropReply(RequestMatcher.commitOf("INSERT INTO payments"), 2);

            String url = server.url(network);
            pay("plain", url, server.user());
            pay("rideout", url.replace("jdbc:", "jdbc:rideout:"), server.user());

            System.out.println("Replies lost: " + lostReply.fired());
            System.out.println("Payments made: " + Sql.column(audit, "SELECT driver FROM payments ORDER BY driver"));
        }
    }

    private static void pay(String driver, String url, Account user) {
        try (Connection connection = DriverManager.getConnection(url, user.name(), user.password())) {
            connection.setAutoCommit(false);
            Sql.update(connection, "INSERT INTO payments VALUES (?)", driver);
            connection.commit();
            System.out.println(driver + ": paid");
        } catch (SQLException e) {
            // Whoever tries again now pays twice.
            System.out.println(driver + ": failed with SQLState " + e.getSQLState());
        }
    }
}
