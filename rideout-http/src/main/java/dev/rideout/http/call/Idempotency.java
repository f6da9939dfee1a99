package dev.rideout.http.call;

import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * What a request's method and key say about sending it again.
 *
 * @param read it changes nothing
 * @param byMethod its method promises that twice has the effect of once
 * @param keyed it has an {@code Idempotency-Key}, the caller's or a generated one
 */
record Idempotency(
        boolean read,
        boolean byMethod,
        boolean keyed,
        @Nullable String generatedKey) {
    static Idempotency of(Transport<?> request, boolean generatesKeys) {
        String given = request.header(HttpRules.KEY);
        boolean read = HttpRules.isRead(request.method());
        String generated =
                given == null && !read && generatesKeys ? UUID.randomUUID().toString() : null;
        boolean keyed = generated != null || (given != null && !given.isBlank());
        return new Idempotency(read, HttpRules.isIdempotent(request.method()), keyed, generated);
    }
}
