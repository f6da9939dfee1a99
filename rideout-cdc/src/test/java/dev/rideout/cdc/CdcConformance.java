package dev.rideout.cdc;

import com.zaxxer.hikari.HikariDataSource;
import dev.rideout.outbox.HandlerConformanceTest;
import dev.rideout.outbox.Relay;
import javax.sql.DataSource;
import org.junit.jupiter.api.AutoClose;

/** The outbox's guarantees, with a relay that has stopped polling. */
abstract class CdcConformance extends HandlerConformanceTest {
    @AutoClose
    private HikariDataSource pool;

    private Site site;

    abstract Site site();

    @Override
    protected DataSource database() {
        site = site();
        pool = site.pool(site.url());
        return pool;
    }

    @Override
    protected Relay start(Relay.Builder builder) throws Exception {
        Spy spy = new Spy(site.cdc(site.url()));
        Relay relay = builder.source(spy).start();
        spy.awaitRest();
        return relay;
    }
}
