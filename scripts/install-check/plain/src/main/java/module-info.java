module shop {
    requires dev.rideout.jdbc;
    requires dev.rideout.testkit;
}
