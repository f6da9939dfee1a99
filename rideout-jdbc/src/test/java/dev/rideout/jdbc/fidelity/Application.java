package dev.rideout.jdbc.fidelity;

import java.lang.reflect.InvocationTargetException;
import java.sql.BatchUpdateException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Makes calls on one connection to fresh data, and says what came of each in words that both drivers must share. */
final class Application implements AutoCloseable {
    /** The outcome of a call that wasn't made, because a variable that it needs is unset. */
    static final String SKIPPED = "skipped";

    final Connection connection;
    private final Side side;
    private final Map<Slot, Object> held = new EnumMap<>(Slot.class);
    private final Set<Slot> failedToRun = EnumSet.noneOf(Slot.class);
    private final Set<Slot> updatable = EnumSet.noneOf(Slot.class);
    private @Nullable SQLException failure;

    Application(Side side, Map<String, String> settings) throws SQLException {
        side.reset();
        this.side = side;
        this.connection = side.connect(settings);
        held.put(Slot.CONNECTION, connection);
    }

    void hold(Slot slot, Object value) {
        held.put(slot, value);
    }

    /** What the last call threw. */
    @Nullable
    SQLException failure() {
        return failure;
    }

    String make(Call call) throws SQLException {
        failure = null;
        Object target = held.get(call.target());
        if (target == null || call.arguments().stream().anyMatch(a -> a instanceof Slot && !held.containsKey(a))) {
            return SKIPPED;
        }
        if (side.engine() == Engine.MYSQL
                && failedToRun.contains(call.target())
                && call.name().endsWith("UpdateCount")) {
            // That driver then answers with what an earlier execution left behind.
            return SKIPPED;
        }
        if (side.engine() == Engine.MYSQL && updatable.contains(call.target()) && isScript(call)) {
            // That driver asks for the table's keys before it has read the later results, and then reads whatever
            // comes.
            return SKIPPED;
        }
        if (call.name().startsWith("execute")) {
            failedToRun.add(call.target());
        }
        Object[] arguments = call.arguments().stream()
                .map(argument -> argument instanceof Slot slot ? held.get(slot) : argument)
                .toArray();
        try {
            Object answer = call.method().invoke(target, arguments);
            failedToRun.removeIf(slot -> slot == call.result()
                    || (slot == call.target() && call.name().startsWith("execute")));
            if (call.result() == null) {
                return call.target() == Slot.PROXY ? SKIPPED : describe(answer);
            }
            held.put(call.result(), answer);
            updatable.remove(call.result());
            if (answer instanceof Statement && call.arguments().contains(ResultSet.CONCUR_UPDATABLE)) {
                updatable.add(call.result());
            }
            return answer == null ? "null" : "an object";
        } catch (InvocationTargetException e) {
            return "threw " + describeFailure(e.getCause());
        } catch (IllegalAccessException e) {
            throw new LinkageError(call.toString(), e);
        }
    }

    private static boolean isScript(Call call) {
        return call.arguments().stream().anyMatch(argument -> argument instanceof String sql && sql.contains(";"));
    }

    private String describe(@Nullable Object answer) {
        if (answer instanceof Connection || answer instanceof Statement) {
            return held.entrySet().stream()
                    .filter(entry -> entry.getValue() == answer)
                    .map(entry -> entry.getKey().name())
                    .findFirst()
                    .orElse("an object that isn't held");
        }
        String text = answer instanceof SQLWarning first ? Side.warnings(first).toString() : Call.show(answer);
        // MySQL's driver names a savepoint at random.
        return text.replaceAll("(?i)" + side.database(), "twin")
                .replaceAll("\\p{XDigit}{8}(_\\p{XDigit}+){4}", "random");
    }

    private String describeFailure(Throwable thrown) throws SQLException {
        if (!(thrown instanceof SQLException e)) {
            return thrown.getClass().getSimpleName();
        }
        failure = e;
        String text = e.getClass().getSimpleName() + " " + e.getSQLState() + " " + e.getErrorCode();
        if (e instanceof BatchUpdateException batch
                && !(side.engine().sql.batchIsAtomic() && connection.getAutoCommit())) {
            return text + " " + Call.show(batch.getLargeUpdateCounts());
        }
        return text;
    }

    /** Does what an application does about a lost transaction: drops all that it holds of it, and rolls back. */
    void abandon() throws SQLException {
        for (Slot slot : List.of(Slot.STATEMENT, Slot.PREPARED, Slot.CALLABLE)) {
            if (held.get(slot) instanceof Statement statement) {
                statement.close();
            }
        }
        held.keySet().retainAll(List.of(Slot.CONNECTION, Slot.PROXY));
        if (connection.getAutoCommit()) {
            Side.execute(connection, "ROLLBACK");
        } else {
            connection.rollback();
        }
    }

    @Override
    public void close() throws SQLException {
        connection.close();
    }
}
