package dev.rideout.cdc;

class MariaDbConformanceTest extends CdcConformance {
    @Override
    Site site() {
        return Site.mariaDb();
    }
}
