package dev.rideout.jdbc.outage;

import java.util.List;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs its subclasses' tests on every database. */
@ParameterizedClass(name = "{0}")
@MethodSource("vendors")
abstract class ConformanceTest extends OutageTest {
    @Parameter
    Vendor vendor;

    static List<Vendor> vendors() {
        return Vendors.ALL;
    }

    @Override
    final Vendor vendor() {
        return vendor;
    }
}
