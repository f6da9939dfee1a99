package dev.rideout.spring.remote;

import dev.rideout.Dependency;
import dev.rideout.Failure;
import dev.rideout.spi.Nesting;
import dev.rideout.spi.RetryAfter;
import java.time.Instant;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.web.client.RestClientResponseException;

/** Judges the exceptions that Spring makes of HTTP statuses as rideout-http judges the statuses. */
final class StatusRule {
    private StatusRule() {}

    static void addTo(Dependency.Builder builder) {
        builder.onException(RestClientResponseException.class, StatusRule::judge);
    }

    private static @Nullable Failure judge(RestClientResponseException failure) {
        int status = failure.getStatusCode().value();
        if (!Set.of(408, 429, 502, 503, 504).contains(status)) {
            return null;
        }
        HttpHeaders headers = Objects.requireNonNullElseGet(failure.getResponseHeaders(), HttpHeaders::new);
        if (headers.getFirst(RetriedResponse.HEADER) != null) {
            Nesting.markRetried(failure);
        }
        return new Failure(
                status == 429 || status == 503 ? Failure.Kind.OVERLOADED : Failure.Kind.MAYBE_APPLIED,
                RetryAfter.read(headers.getFirst(HttpHeaders.RETRY_AFTER), Instant.now()));
    }
}
