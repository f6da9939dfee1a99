package dev.rideout.http.call;

import dev.rideout.spi.Causes;
import java.io.InterruptedIOException;
import java.net.http.HttpTimeoutException;
import java.security.cert.CertificateException;
import javax.net.ssl.SSLPeerUnverifiedException;

/** What an exception proves about the hop that it ended. */
public enum Fault {
    /** No connection was made. */
    UNREACHABLE,
    /** The server's certificate was refused, so nothing was sent. */
    UNTRUSTED,
    /** The connection was closing, so the request was never written to it. */
    REFUSED,
    /** No response came in time: the server may have done the work, or may yet do it. */
    TIMED_OUT,
    /** The connection or the stream was reset: the server may have done the work. */
    LOST,
    /** Like {@link #LOST}, after the library may have sent the request again by itself. */
    LOST_TWICE,
    /** Another attempt would fail in the same way. */
    PERMANENT,
    /** The caller cancelled, was interrupted, or closed the client. */
    ABANDONED;

    /** Whether a failure is the refusal of a certificate. */
    public static boolean isUntrusted(Throwable failure) {
        return Causes.chain(failure).stream()
                .anyMatch(
                        cause -> cause instanceof CertificateException || cause instanceof SSLPeerUnverifiedException);
    }

    /** Whether a failure is a timeout. The system's own, on a connection that has gone silent, has no type or code. */
    public static boolean isTimeout(Throwable failure) {
        return Causes.chain(failure).stream()
                .anyMatch(cause -> cause instanceof HttpTimeoutException
                        || cause instanceof InterruptedIOException
                        || String.valueOf(cause.getMessage()).contains("timed out"));
    }

    /** Whether the connections to that server are in doubt. */
    public boolean spoilsConnection() {
        return this == TIMED_OUT || this == LOST || this == LOST_TWICE || this == REFUSED;
    }
}
