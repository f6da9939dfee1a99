package dev.rideout.cli;

import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.H2Server;
import dev.rideout.testkit.MariaDbServer;
import dev.rideout.testkit.PostgresServer;

/** Private servers, by the names that the command has for them. */
public final class Servers {
    private Servers() {}

    public static DatabaseServer launch(String vendor) {
        return switch (vendor) {
            case "h2" -> H2Server.launch();
            case "postgresql" -> PostgresServer.launch();
            case "mariadb" -> MariaDbServer.launch();
            default -> throw new IllegalArgumentException(vendor);
        };
    }
}
