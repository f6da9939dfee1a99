package dev.rideout.spi;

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
import org.jspecify.annotations.Nullable;

/**
 * Reads HTTP's {@code Retry-After} header.
 *
 * <pre>{@code
 * RetryAfter.read("120", clock.now());   // two minutes
 * }</pre>
 */
public final class RetryAfter {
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

    private RetryAfter() {}

    /** The wait that a {@code Retry-After} asks for: zero if it is missing, past or unreadable. */
    public static Duration read(@Nullable String header, Instant now) {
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
