package dev.rideout.jdbc.fidelity;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.jdbc.fidelity.Property.Difference;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

@ExtendWith(Twins.Resolver.class)
class RandomCallsTest {
    private final Set<String> succeeded = new HashSet<>();
    private final Set<String> failed = new HashSet<>();

    @ParameterizedTest
    @MethodSource("dev.rideout.jdbc.fidelity.Engine#all")
    void giveTheVendorsResultsErrorsAndData(Engine engine, Twins.Servers servers) throws SQLException {
        Twins twins = servers.of(engine);
        Property same = calls -> compare(twins, calls);

        same.holdsFor(50, seed -> Sequences.calm(engine, seed), 52, 61, 92, 94, 130, 140, 144);

        assertThat(succeeded)
                .contains("STATEMENT.executeBatch", "PREPARED.executeBatch", "PREPARED.getGeneratedKeys")
                .contains("CALLABLE.getInt", "ROWS.updateRow", "OTHER_ROWS.getObject", "CATALOG_ROWS.getString")
                .contains("CONNECTION.commit", "CONNECTION.releaseSavepoint", "STATEMENT.getMoreResults");
        // MariaDB's driver makes statements on a closed connection.
        String afterClose = engine == Engine.MARIADB ? "CONNECTION.commit" : "CONNECTION.createStatement";
        assertThat(failed).contains("STATEMENT.executeBatch", "PREPARED.setInt", afterClose);
    }

    private Optional<Difference> compare(Twins twins, List<Call> calls) throws SQLException {
        try (Application vendor = new Application(twins.vendor, Map.of());
                Application rideout = new Application(twins.rideout, Map.of())) {
            for (int i = 0; i < calls.size(); i++) {
                Call call = calls.get(i);
                String expected = vendor.make(call);
                String actual = rideout.make(call);
                if (!actual.equals(expected) && !bothRefuseAsClosed(vendor, rideout)) {
                    return Optional.of(Difference.at(i, call, expected, actual));
                }
                if (!actual.equals(Application.SKIPPED)) {
                    (actual.startsWith("threw") ? failed : succeeded).add(call.target() + "." + call.name());
                }
            }
        }
        String expected = twins.vendor.contents();
        String actual = twins.rideout.contents();
        return actual.equals(expected)
                ? Optional.empty()
                : Optional.of(Difference.inData(calls.size(), expected, actual));
    }

    /** With no physical connection left to word the refusal, Rideout words it itself. */
    private static boolean bothRefuseAsClosed(Application vendor, Application rideout) throws SQLException {
        return vendor.connection.isClosed()
                && vendor.failure() != null
                && rideout.failure() != null
                && "08003".equals(rideout.failure().getSQLState());
    }
}
