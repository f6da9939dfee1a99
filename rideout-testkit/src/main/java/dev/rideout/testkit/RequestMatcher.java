package dev.rideout.testkit;

import java.util.List;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Picks the requests that a fault strikes. The proxy decodes the protocol, so the same matcher serves on every server,
 * however often a statement has been prepared.
 *
 * <pre>{@code
 * proxy.dropReply(RequestMatcher.commitOf("INSERT INTO ledger").every(10), 50);
 * }</pre>
 */
@FunctionalInterface
public interface RequestMatcher {
    /** Called on the connection's own thread, before the request is delivered. */
    boolean matches(Request request);

    /** Every request, the steps of a login included. */
    static RequestMatcher any() {
        return request -> true;
    }

    /** A COMMIT, alone or behind Rideout's marker. Rideout's own transactions match too: see {@link #commitOf}. */
    static RequestMatcher commit() {
        return Request::commits;
    }

    /** The COMMIT of a transaction that ran SQL containing this text, in any case. */
    static RequestMatcher commitOf(String text) {
        return request -> request.commits() && (contains(request.earlierSql(), text) || contains(request.sql(), text));
    }

    /** A request that runs SQL containing this text, in any case. A plain autocommit write has no COMMIT to match. */
    static RequestMatcher running(String text) {
        return request -> contains(request.sql(), text);
    }

    /** Requests that either matches. */
    default RequestMatcher or(RequestMatcher other) {
        return request -> matches(request) || other.matches(request);
    }

    /** Requests that both match. */
    default RequestMatcher and(RequestMatcher other) {
        return request -> matches(request) && other.matches(request);
    }

    /** Requests that this one doesn't match. */
    default RequestMatcher negate() {
        return request -> !matches(request);
    }

    /** Every n-th match, which spreads faults over many transactions and not over the retries of one. */
    default RequestMatcher every(int n) {
        if (n < 1) {
            throw new IllegalArgumentException("n must be at least 1: " + n);
        }
        AtomicLong matches = new AtomicLong();
        return request -> matches(request) && matches.incrementAndGet() % n == 0;
    }

    private static boolean contains(List<String> statements, String text) {
        String wanted = text.toLowerCase(Locale.ROOT);
        return statements.stream().anyMatch(sql -> sql.toLowerCase(Locale.ROOT).contains(wanted));
    }
}
