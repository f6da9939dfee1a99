package dev.rideout.jdbc.dialect;

import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.PostgresServer;

class PostgresGuardTest extends GuardConformance {
    @Override
    DatabaseServer launch() {
        return PostgresServer.launch();
    }
}
