package dev.rideout.http.call;

import dev.rideout.spi.Causes;
import dev.rideout.spi.Nesting;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * A failed attempt at a write, which the server may have applied all the same. A later attempt can then be refused
 * because of the first one's effect.
 *
 * @param ending how the attempt ended, free of secrets
 * @param cause null if it ended with a response
 */
record UnconfirmedWrite(String ending, @Nullable Throwable cause) {
    static UnconfirmedWrite answered(int status) {
        return new UnconfirmedWrite("status " + status, null);
    }

    static UnconfirmedWrite lost(Throwable cause) {
        return new UnconfirmedWrite(Causes.describe(cause), cause);
    }

    /** Whether a retry could have got this status only because this attempt succeeded. */
    boolean mayExplain(int status) {
        return status == 404 || status == 410 || status == 412 || (status == 409 && cause != null);
    }

    /** What the caller gets in place of such a status. */
    IOException inPlaceOf(int status) {
        IOException unknown = new IOException(
                "The request may have been applied: an attempt ended with " + ending + ", and a retry then got status "
                        + status + ", as it would if that attempt had succeeded. Read the resource to find out.",
                cause);
        // An enclosing call that tried again would get the misleading status at its first attempt.
        Nesting.markRetried(unknown);
        return unknown;
    }
}
