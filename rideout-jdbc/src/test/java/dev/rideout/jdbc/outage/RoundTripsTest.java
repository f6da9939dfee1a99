package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.update;
import static dev.rideout.jdbc.outage.Sql.write;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.jdbc.Fixtures;
import dev.rideout.testkit.Protocol;
import dev.rideout.testkit.RequestMatcher;
import java.sql.Connection;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** What the guard adds on the wire, once a connection has prepared its statements. */
@ParameterizedClass(name = "{0}", allowZeroInvocations = true)
@MethodSource("vendors")
class RoundTripsTest extends OutageTest {
    @Parameter
    Vendor vendor;

    static List<Vendor> vendors() {
        return Fixtures.chosen(List.of(Vendors.POSTGRESQL, Vendors.MARIADB));
    }

    @Override
    Vendor vendor() {
        return vendor;
    }

    /** This proxy counts turns, so requests that travel together are one. */
    @BeforeEach
    void countTurns() throws Exception {
        useFreshDatabase();
        proxy = closeLater(Fixtures.unusedProxy(server.port(), Protocol.OPAQUE));
    }

    @Test
    void aWritingTransactionTakesAsManyAsWithThePlainDriver() throws Exception {
        Connection plain = open(plainUrl());
        plain.setAutoCommit(false);
        Connection guarded = begin();

        assertThat(roundTrips(() -> transfer(plain))).isEqualTo(4);
        assertThat(roundTrips(() -> transfer(guarded))).isEqualTo(4);
        assertThat(markers()).isEqualTo(2);
    }

    @Test
    void aLoneWriteTakesOneToCommitAndOnMariaDbOneToBegin() throws Exception {
        Connection connection = connect();

        assertThat(roundTrips(() -> write(connection, 1))).isEqualTo(vendor == Vendors.MARIADB ? 3 : 2);
        assertThat(markers()).isEqualTo(2);
        if (vendor == Vendors.MARIADB) {
            assertThat(Sql.number(connection, "SELECT @@autocommit")).isOne();
        }
    }

    private int roundTrips(Sql.Call work) throws Exception {
        work.run();
        AtomicInteger requests = countRequests(RequestMatcher.any());
        work.run();
        int counted = requests.get();
        proxy.heal();
        return counted;
    }

    private long markers() throws Exception {
        return Sql.number(admin(), "SELECT count(*) FROM " + vendor.guardTable("commit_guard"));
    }

    private static void transfer(Connection connection) throws Exception {
        update(connection, "UPDATE account SET balance = balance + ? WHERE id = ?", -1, 1);
        update(connection, "UPDATE account SET balance = balance + ? WHERE id = ?", 1, 2);
        write(connection, 1);
        connection.commit();
    }
}
