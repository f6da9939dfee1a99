package dev.rideout.http.call;

import dev.rideout.Dependency;
import dev.rideout.Policy;
import dev.rideout.http.balance.Origin;
import dev.rideout.spi.Deadline;
import java.time.Duration;
import java.util.Comparator;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Decides how long Rideout lets an attempt wait for its response. The client's own timeouts hold beside that. */
final class Timeouts {
    /** A larger body is an upload, which may be making progress for as long as it takes. */
    static final long LARGEST_SMALL_BODY = 64 * 1024;

    private static final Logger LOG = LoggerFactory.getLogger("dev.rideout");
    private static final Duration SHORTEST = Duration.ofMillis(1);

    private final Optional<Duration> attemptTimeout;
    private final boolean deadlineIsSet;
    private final Set<Origin> warnedOf = ConcurrentHashMap.newKeySet();

    Timeouts(Policy policy) {
        attemptTimeout = policy.attemptTimeout();
        deadlineIsSet = policy.isSet("deadline");
    }

    /** @param enclosing the limit that the user set on the {@link Dependency} attempt within which the request is made */
    Optional<Duration> forFirstAttempt(Transport<?> request, Optional<Deadline> enclosing) {
        Optional<Duration> limit = shortest(perAttempt(request), enclosing.map(Deadline::remaining));
        if (limit.isEmpty() && !request.hasTimeout()) {
            warnOnce(request.origin());
        }
        return limit;
    }

    /**
     * The default deadline only keeps a retry from hanging where the first attempt had failed promptly. It overrides no
     * timeout of the user's, and abandons no write that could then land late.
     */
    Optional<Duration> forRetry(Transport<?> request, Optional<Deadline> enclosing, boolean mayArriveLate) {
        boolean deadlineHolds = request.bodyLength() <= LARGEST_SMALL_BODY
                && (deadlineIsSet || (mayArriveLate && !request.hasTimeout()));
        return shortest(
                perAttempt(request), deadlineHolds ? Dependency.timeLeft() : enclosing.map(Deadline::remaining));
    }

    private Optional<Duration> perAttempt(Transport<?> request) {
        return request.overridesAttemptTimeout() ? Optional.empty() : attemptTimeout;
    }

    private static Optional<Duration> shortest(Optional<Duration> one, Optional<Duration> other) {
        if (one.isEmpty() && other.isEmpty()) {
            return one;
        }
        return Stream.concat(one.stream(), other.stream())
                .min(Comparator.naturalOrder())
                .map(limit -> limit.compareTo(SHORTEST) < 0 ? SHORTEST : limit);
    }

    private void warnOnce(Origin origin) {
        if (!warnedOf.contains(origin) && warnedOf.size() < Upstreams.MOST_ORIGINS && warnedOf.add(origin)) {
            LOG.warn(
                    "{}: a request has no timeout, so it waits for ever if the server goes silent."
                            + " Set one on the request or the client, or set attempt-timeout.",
                    origin);
        }
    }
}
