package dev.rideout.outbox.engine;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * As the cause of an unavailable outcome, says that one part of a destination is away, such as a partition or a full queue. Its
 * messages wait and use no attempt, and the others flow.
 */
public final class PartialOutageException extends IOException {
    public PartialOutageException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
