package dev.rideout.jdbc.outage;

import java.util.List;

/** The databases that the conformance suite runs on. */
final class Vendors {
    static final Vendor POSTGRESQL = new PostgresVendor();
    static final Vendor H2 = new H2Vendor();
    static final List<Vendor> ALL = List.of(POSTGRESQL, H2);

    private Vendors() {}
}
