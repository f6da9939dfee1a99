package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.eventually;
import static dev.rideout.testkit.RequestMatcher.commitOf;

import dev.rideout.testkit.Fault;
import dev.rideout.testkit.HaProxy;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** HAProxy stands between the application and its database. */
class HaProxyTest extends ConformanceTest {
    private HaProxy balancer;
    private Traffic traffic;

    static List<Vendor> vendors() {
        return Vendors.ONE_DRIVER_EACH;
    }

    @BeforeEach
    void startTraffic() throws SQLException {
        balancer = closeLater(HaProxy.tcp(server.port()));
        proxy.redirect(balancer.port());
        traffic = new Traffic(this, url());
    }

    @Test
    void restartingAndKillingItCostsNothing() throws Exception {
        expectContendedRollbacks();
        traffic.restartAndCrash(balancer);
        traffic.assertClean("HAProxy restarts");
    }

    @Test
    void restartingAndKillingTheDatabaseBehindItCostsNothing() throws Exception {
        traffic.restartAndCrash(server);
        traffic.assertClean("restarts behind HAProxy");
    }

    @Test
    void lostCommitRepliesCostNothing() throws Exception {
        expectContendedRollbacks();
        Fault fault = proxy.dropReply(commitOf(LEDGER_WRITE).every(7), 20);
        eventually(() -> fault.fired() == 20);
        traffic.assertClean("lost replies through HAProxy");
    }
}
