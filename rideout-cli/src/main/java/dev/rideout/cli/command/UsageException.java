package dev.rideout.cli.command;

import java.sql.SQLException;

/** Bad usage or input: the command prints the message as one line, and exits with 2. */
public final class UsageException extends RuntimeException {
    public UsageException(String message) {
        super(message);
    }

    /** For example {@code new UsageException("Cannot connect", e)}. */
    public UsageException(String what, Exception cause) {
        super(what + ": " + cause.getMessage() + state(cause), cause);
    }

    private static String state(Exception e) {
        return e instanceof SQLException sql && sql.getSQLState() != null
                ? " (SQLState " + sql.getSQLState() + ")"
                : "";
    }
}
