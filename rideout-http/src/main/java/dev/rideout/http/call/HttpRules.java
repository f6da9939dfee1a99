package dev.rideout.http.call;

import java.math.BigInteger;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.temporal.ChronoField;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What HTTP's methods, statuses and headers mean for a retry. */
public final class HttpRules {
    public static final String KEY = "Idempotency-Key";
    public static final String RETRIED = "Rideout-Retried";
    public static final String RETRY_AFTER = "Retry-After";

    private static final Set<String> IDEMPOTENT = Set.of("GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE");
    private static final Set<Integer> TRANSIENT = Set.of(408, 429, 502, 503, 504);
    /** Past any deadline, and far from overflowing. */
    private static final Duration LONGEST_WAIT = Duration.ofDays(366);

    private static final int LONGEST_HEADER = 64;
    private static final List<DateTimeFormatter> DATES = List.of(
            DateTimeFormatter.RFC_1123_DATE_TIME,
            new DateTimeFormatterBuilder()
                    .appendPattern("EEEE, dd-MMM-")
                    .appendValueReduced(ChronoField.YEAR, 2, 2, 1990)
                    .appendPattern(" HH:mm:ss 'GMT'")
                    .toFormatter(Locale.US)
                    .withZone(ZoneOffset.UTC),
            DateTimeFormatter.ofPattern("EEE MMM ppd HH:mm:ss yyyy", Locale.US).withZone(ZoneOffset.UTC));

    private HttpRules() {}

    static boolean isIdempotent(String method) {
        return IDEMPOTENT.contains(method);
    }

    static boolean isTransient(int status) {
        return TRANSIENT.contains(status);
    }

    /** Whether the server says that this failure was retried further down. */
    static boolean isMarked(Reply reply) {
        return reply.status() >= 400 && "true".equalsIgnoreCase(reply.header(RETRIED));
    }

    /** The wait that a {@code Retry-After} asks for: zero if it is missing, past or unreadable. */
    static Duration retryAfter(@Nullable String header, Instant now) {
        String text = header == null ? "" : header.strip();
        if (text.isEmpty() || text.length() > LONGEST_HEADER) {
            return Duration.ZERO;
        } else if (text.matches("[0-9]+")) {
            return Duration.ofSeconds(new BigInteger(text)
                    .min(BigInteger.valueOf(LONGEST_WAIT.toSeconds()))
                    .longValue());
        }
        for (DateTimeFormatter format : DATES) {
            try {
                Duration wait = Duration.between(now, format.parse(text, Instant::from));
                return wait.isNegative() ? Duration.ZERO : wait.compareTo(LONGEST_WAIT) > 0 ? LONGEST_WAIT : wait;
            } catch (DateTimeException expected) {
                // HTTP has three forms of date, and this may be another.
            }
        }
        return Duration.ZERO;
    }
}
