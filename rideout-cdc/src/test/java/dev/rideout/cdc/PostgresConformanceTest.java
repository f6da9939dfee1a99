package dev.rideout.cdc;

class PostgresConformanceTest extends CdcConformance {
    @Override
    Site site() {
        return Site.postgres();
    }
}
