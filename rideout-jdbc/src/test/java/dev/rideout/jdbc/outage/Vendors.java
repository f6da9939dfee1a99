package dev.rideout.jdbc.outage;

import dev.rideout.jdbc.Fixtures;
import java.util.List;

/** The databases that the conformance suite runs on. */
final class Vendors {
    static final Vendor POSTGRESQL = new PostgresVendor();
    static final Vendor H2 = new H2Vendor();
    static final MariaDbVendor MARIADB = new MariaDbVendor(false);
    static final MariaDbVendor MYSQL = new MariaDbVendor(true);
    static final List<Vendor> ALL = Fixtures.chosen(List.of(POSTGRESQL, H2, MARIADB, MYSQL));

    private Vendors() {}
}
