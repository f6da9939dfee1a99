package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.number;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs its subclasses' tests on MariaDB with each driver, each in a database of its own. */
@ParameterizedClass(name = "{0}")
@MethodSource("vendors")
abstract class MariaDbTest extends OutageTest {
    @Parameter
    MariaDbVendor vendor;

    static List<Vendor> vendors() {
        return Vendors.ALL.stream().filter(MariaDbVendor.class::isInstance).toList();
    }

    @Override
    final Vendor vendor() {
        return vendor;
    }

    @BeforeEach
    final void moveToFreshDatabase() throws SQLException {
        useFreshDatabase();
        // Recovery looks names up in every database, so this one's must not meet a later test.
        Connection admin = admin();
        String drop = "DROP DATABASE " + admin.getCatalog();
        closeLater(() -> Sql.execute(admin, drop));
    }

    final long rows(String table) throws SQLException {
        return number(direct(), "SELECT count(*) FROM " + table);
    }
}
