package dev.rideout.spi;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionException;

/**
 * Looks through wrapped exceptions, without ever reading a message.
 *
 * <pre>{@code
 * Causes.describe(failure);   // "org.postgresql.util.PSQLException (SQLState 57P01)"
 * }</pre>
 */
public final class Causes {
    private static final int DEEPEST = 64;

    private Causes() {}

    /** The failure and its causes, outermost first. It ends after 64, as causes can form a loop. */
    public static List<Throwable> chain(Throwable failure) {
        List<Throwable> chain = new ArrayList<>();
        for (Throwable cause = failure; cause != null && chain.size() < DEEPEST; cause = cause.getCause()) {
            chain.add(cause);
        }
        return chain;
    }

    /** The failure inside a stage's wrapper, or else the failure itself. */
    public static Throwable unwrap(Throwable failure) {
        return failure instanceof CompletionException && failure.getCause() != null ? failure.getCause() : failure;
    }

    /** The SQLState of this very exception, if it has a well-formed one. */
    public static Optional<String> sqlState(Throwable failure) {
        return failure instanceof SQLException sql
                ? Optional.ofNullable(sql.getSQLState()).filter(state -> state.matches("[0-9A-Z]{5}"))
                : Optional.empty();
    }

    /** The class name, and the outermost SQLState if there is one: all that an event or a log may say of a failure. */
    public static String describe(Throwable failure) {
        return failure.getClass().getName()
                + chain(failure).stream()
                        .flatMap(cause -> sqlState(cause).stream())
                        .findFirst()
                        .map(state -> " (SQLState " + state + ")")
                        .orElse("");
    }
}
