package dev.rideout.spring.jdbc;

import dev.rideout.spi.Causes;
import dev.rideout.spring.OutcomeUnknownException;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.CannotAcquireLockException;
import org.springframework.dao.DataAccessException;
import org.springframework.dao.DataAccessResourceFailureException;
import org.springframework.dao.TransientDataAccessResourceException;
import org.springframework.jdbc.support.SQLExceptionTranslator;

/** Rideout's SQLStates as Spring's exceptions. */
final class Translation {
    private Translation() {}

    /** A translator that leaves all else to another. An application's own may still have its way with a conflict. */
    static SQLExceptionTranslator before(SQLExceptionTranslator next) {
        return (task, sql, failure) -> {
            DataAccessException ours = of(failure);
            if (ours != null && !(ours instanceof CannotAcquireLockException)) {
                return ours;
            }
            DataAccessException theirs = next.translate(task, sql, failure);
            return theirs == null ? ours : theirs;
        };
    }

    /** Null if the failure has none of the states. Doubt about a commit outranks whatever wraps it. */
    static @Nullable DataAccessException of(Throwable failure) {
        List<SQLException> chain = Causes.chain(failure).stream()
                .filter(SQLException.class::isInstance)
                .map(SQLException.class::cast)
                .toList();
        for (SQLException cause : chain) {
            if ("08007".equals(cause.getSQLState())) {
                return new OutcomeUnknownException(cause);
            }
        }
        for (SQLException cause : chain) {
            if ("40001".equals(cause.getSQLState())) {
                // As Spring translates a server's own 40001.
                return new CannotAcquireLockException(String.valueOf(cause.getMessage()), cause);
            }
            // PostgreSQL has a 58000 of its own, for errors of the operating system.
            if ("58000".equals(cause.getSQLState()) && cause instanceof SQLTransientConnectionException) {
                return new TransientDataAccessResourceException(String.valueOf(cause.getMessage()), cause);
            }
            if ("08006".equals(cause.getSQLState())) {
                return new DataAccessResourceFailureException(String.valueOf(cause.getMessage()), cause);
            }
        }
        return null;
    }
}
