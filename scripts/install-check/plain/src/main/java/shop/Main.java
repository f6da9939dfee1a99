package shop;

import dev.rideout.jdbc.RideoutDriver;
import dev.rideout.testkit.Account;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.PostgresServer;
import java.sql.DriverManager;

public final class Main {
    private Main() {}

    public static void main(String[] args) throws Exception {
        try (DatabaseServer server = PostgresServer.launch()) {
            Account user = server.user();
            String url = server.url().replace("jdbc:", "jdbc:rideout:");
            Restart.check(server, server::connect, () -> DriverManager.getConnection(url, user.name(), user.password()));
        }
        Module driver = RideoutDriver.class.getModule();
        System.out.println("the driver ran " + (driver.isNamed() ? "as " + driver.getName() : "on the class path"));
    }
}
