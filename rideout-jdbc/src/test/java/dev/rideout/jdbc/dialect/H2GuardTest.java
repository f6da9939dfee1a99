package dev.rideout.jdbc.dialect;

import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.H2Server;

class H2GuardTest extends GuardConformance {
    @Override
    DatabaseServer launch() {
        return H2Server.launch();
    }
}
