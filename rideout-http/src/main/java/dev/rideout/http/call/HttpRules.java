package dev.rideout.http.call;

import java.util.Set;

/** What HTTP's methods, statuses and headers mean for a retry. */
public final class HttpRules {
    public static final String KEY = "Idempotency-Key";
    public static final String RETRIED = "Rideout-Retried";
    public static final String RETRY_AFTER = "Retry-After";

    private static final Set<String> READS = Set.of("GET", "HEAD", "OPTIONS", "TRACE");
    private static final Set<Integer> TRANSIENT = Set.of(408, 429, 502, 503, 504);

    private HttpRules() {}

    static boolean isRead(String method) {
        return READS.contains(method);
    }

    static boolean isIdempotent(String method) {
        return isRead(method) || method.equals("PUT") || method.equals("DELETE");
    }

    /** Whether the server says that it did not begin the work. A gateway may send any 5xx after passing a request on. */
    static boolean isTurnedAway(int status) {
        return status == 408 || status == 429;
    }

    static boolean isTransient(int status) {
        return TRANSIENT.contains(status);
    }

    /** Whether the server says that this failure was retried further down. */
    static boolean isMarked(Reply reply) {
        return reply.status() >= 400 && "true".equalsIgnoreCase(reply.header(RETRIED));
    }
}
