package dev.rideout.http;

import dev.rideout.RejectedException;
import java.io.IOException;

/**
 * Rideout did not send the request at all. The cause says why: the circuit is open, or the call was shed, or its
 * deadline passed in line.
 *
 * <pre>{@code
 * try { return client.send(request, BodyHandlers.ofString()).body(); }
 * catch (NotSentException e) { return tryAgainLater(); }
 * }</pre>
 */
public final class NotSentException extends IOException {
    /** Wraps a rejection, for clients that may throw only {@link IOException}. */
    public NotSentException(RejectedException cause) {
        super(cause.getMessage(), cause);
    }
}
