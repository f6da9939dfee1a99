package dev.rideout.http.call;

import dev.rideout.spi.Causes;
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
    /** A reset or a timeout: the server may have done the work. */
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

    /** Whether the connections to that server are in doubt. */
    public boolean spoilsConnection() {
        return this == LOST || this == LOST_TWICE || this == REFUSED;
    }
}
