package dev.rideout.spring;

import dev.rideout.jdbc.CommitGuard;
import java.sql.SQLException;
import java.util.Optional;
import org.springframework.dao.NonTransientDataAccessException;

/**
 * SQLState 08007: the work may or may not have been committed. Don't run it again before you know which.
 *
 * <pre>{@code
 * } catch (OutcomeUnknownException e) {
 *     e.outcomeId().ifPresent(reconciliation::settleLater);
 * }
 * }</pre>
 */
public final class OutcomeUnknownException extends NonTransientDataAccessException {
    private static final long serialVersionUID = 1;

    /** Wraps the driver's error. */
    public OutcomeUnknownException(SQLException cause) {
        super(cause.getMessage(), cause);
    }

    /** The id for {@code rideout outcome} or {@link CommitGuard#outcome}. Without one, only the data can tell. */
    public Optional<String> outcomeId() {
        return getCause() instanceof SQLException cause ? CommitGuard.id(cause) : Optional.empty();
    }
}
