package dev.rideout.jdbc.fidelity;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rideout.Event;
import dev.rideout.Listener;
import dev.rideout.jdbc.RideoutConnection;
import dev.rideout.jdbc.fidelity.Property.Difference;
import dev.rideout.testkit.FaultProxy;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The vendor's driver, whose connection is left alone, is the model for Rideout's, whose connection is reset. */
@ExtendWith(Twins.Resolver.class)
class RandomResetsTest {
    private static final int SEEDS = 35;
    private static final Map<String, String> SETTINGS = Map.of("rideout.reconnect.initial-delay", "1ms");
    private static final Set<String> NOTHING_COMMITTED = Set.of("40001", "58000");

    /** Calls that may commit where the guard can't go with them. */
    private static final Pattern UNGUARDED =
            Pattern.compile("(?<!/\\* )COMMIT|BEGIN|CREATE |DROP |TRUNCATE |(\"|; )SELEC "
                    + "|(ROLLBACK|SAVEPOINT|SET LOCAL|SET TRANSACTION).*; |; (ROLLBACK|SAVEPOINT|SET LOCAL|SET TRANSACTION)"
                    + "|setTransactionIsolation|(insert|update|delete)Row");

    private static final Pattern SETS = Pattern.compile("(\"|; )(RE)?SET |set_config|setSchema|setClientInfo");

    /** Scripts, batches and typed transaction control, after which nobody may know which settings took hold. */
    private static final Pattern BLURS_SETTINGS = Pattern.compile("; |STATEMENT.addBatch|\"(COMMIT|ROLLBACK)");

    private final AtomicInteger replays = new AtomicInteger();
    private final Listener listener = event -> replays.addAndGet(event instanceof Event.Replayed ? 1 : 0);
    private Twins twins;
    private FaultProxy proxy;
    private Side side;
    private int sequences;
    private int withoutError;

    @ParameterizedTest
    @MethodSource("dev.rideout.jdbc.fidelity.Engine#servers")
    void giveTheVendorsResultOrATrueError(Engine engine, Twins.Servers servers) throws SQLException {
        twins = servers.of(engine);
        try (FaultProxy started = twins.newProxy()) {
            proxy = started;
            side = twins.rideoutBehind(proxy);
            Property truthful = this::compare;

            truthful.holdsFor(SEEDS, seed -> Sequences.withResets(engine, seed), 52, 69, 83, 112, 122, 182, 189, 234);

            System.out.printf(
                    "%s: %d sequences, %d without an outage error, %d cuts, %d replays%n",
                    engine, sequences, withoutError, proxy.fired(), replays.get());
            assertThat(proxy.fired()).as("cuts during calls").isGreaterThan(sequences);
            assertThat(withoutError).as("sequences that hid every reset").isGreaterThan(sequences / 4);
            await().untilAsserted(() -> assertThat(replays).as("replays").hasValueGreaterThan(sequences / 2));
        }
    }

    private Optional<Difference> compare(List<Call> calls) throws SQLException {
        sequences++;
        Set<Integer> lost = new HashSet<>();
        try (Application vendor = new Application(twins.vendor, Map.of());
                Application rideout = new Application(side, SETTINGS)) {
            rideout.connection.unwrap(RideoutConnection.class).addListener(listener);
            rideout.hold(Slot.PROXY, proxy);
            for (int i = 0; i < calls.size(); i++) {
                Call call = calls.get(i);
                String actual = rideout.make(call);
                SQLException failure = rideout.failure();
                String state = failure == null ? "" : String.valueOf(failure.getSQLState());
                Optional<Difference> difference;
                if (state.equals("08007")) {
                    proxy.heal();
                    rideout.close();
                    return checkUnknown(calls.subList(0, i + 1), lost, failure, vendor);
                } else if (state.equals("08006")) {
                    proxy.heal();
                    vendor.close();
                    return checkStateLost(calls.subList(0, i + 1), failure, rideout);
                } else if (NOTHING_COMMITTED.contains(state)) {
                    lost.add(i);
                    difference = checkNothingCommitted(i + 1, vendor, rideout);
                } else {
                    String expected = vendor.make(call);
                    // A driver that fetches warnings on demand can lose them, and Rideout must then say so.
                    boolean admitted = actual.contains("warnings were lost") && !expected.equals("null");
                    difference = actual.equals(expected) || admitted
                            ? Optional.empty()
                            : Optional.of(Difference.at(
                                    i,
                                    call,
                                    expected,
                                    failure == null ? actual : actual + ": " + failure.getMessage()));
                }
                if (difference.isPresent()) {
                    return difference;
                }
            }
        } finally {
            proxy.heal();
        }
        withoutError += lost.isEmpty() ? 1 : 0;
        return compareData(calls.size());
    }

    /** The model never makes the call that failed, and rolls back. Both then go on. */
    private Optional<Difference> checkNothingCommitted(int made, Application vendor, Application rideout)
            throws SQLException {
        proxy.heal();
        if (!vendor.connection.getAutoCommit()) {
            String commit = rideout.make(Slot.CONNECTION.call("commit"));
            if (rideout.failure() == null
                    || !NOTHING_COMMITTED.contains(rideout.failure().getSQLState())) {
                return Optional.of(new Difference(made, "a lost transaction", "commit() gave " + commit));
            }
        }
        vendor.abandon();
        try {
            rideout.abandon();
        } catch (SQLException e) {
            return Optional.of(new Difference(made, "a lost transaction", "the rollback gave " + e));
        }
        return compareData(made);
    }

    /** The only state in these sequences that Rideout can lose track of is a setting. */
    private Optional<Difference> checkStateLost(List<Call> calls, SQLException failure, Application rideout)
            throws SQLException {
        if (!any(calls, SETS) || !any(calls, BLURS_SETTINGS) || !rideout.connection.isClosed()) {
            return Optional.of(new Difference(calls.size(), "an untrue 08006", failure.getMessage()));
        }
        return compareData(calls.size());
    }

    private static boolean any(List<Call> calls, Pattern pattern) {
        return calls.stream().anyMatch(call -> pattern.matcher(call.toString()).find());
    }

    /** Doubt needs a reason, and even then the call was applied once or not at all. */
    private Optional<Difference> checkUnknown(
            List<Call> calls, Set<Integer> lost, SQLException failure, Application vendor) throws SQLException {
        Call last = calls.get(calls.size() - 1);
        boolean readsResults = Set.of(Slot.ROWS, Slot.OTHER_ROWS, Slot.CATALOG_ROWS, Slot.COLUMNS, Slot.PARAMETERS)
                        .contains(last.target())
                || (last.target() != Slot.CONNECTION && last.name().matches("get.*|wasNull"));
        if (!readsResults && !any(calls, UNGUARDED)) {
            return Optional.of(new Difference(calls.size(), "a doubt without reason", failure.getMessage()));
        }
        String actual = side.contents();
        vendor.close();
        String without = twins.vendor.contents();
        if (actual.equals(without)) {
            return Optional.empty();
        }
        try (Application again = new Application(twins.vendor, Map.of())) {
            for (int i = 0; i < calls.size(); i++) {
                if (lost.contains(i)) {
                    again.abandon();
                } else {
                    again.make(calls.get(i));
                }
            }
        }
        return compareData(calls.size());
    }

    private Optional<Difference> compareData(int made) throws SQLException {
        String expected = twins.vendor.contents();
        String actual = side.contents();
        return actual.equals(expected) ? Optional.empty() : Optional.of(Difference.inData(made, expected, actual));
    }
}
