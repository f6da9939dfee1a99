package dev.rideout.spi;

import java.math.BigDecimal;
import java.time.Duration;
import java.time.format.DateTimeParseException;
import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads and writes the values of settings, the same way in every module.
 *
 * <pre>{@code
 * Duration retention = Settings.duration("retention", "36h");
 * }</pre>
 */
public final class Settings {
    /** Low enough that sums of a few durations, in nanoseconds, can't overflow. */
    static final Duration LONGEST = Duration.ofDays(365);

    private static final int LONGEST_QUOTE = 64;
    private static final Pattern DURATION = Pattern.compile("(\\d{1,18}(?:\\.\\d{1,9})?) ?(ms|s|m|h|d)");

    private Settings() {}

    /**
     * Reads {@code 500ms}, {@code 1.5s}, {@code 1m}, {@code 2h}, {@code 7d} or ISO-8601, from zero to 365 days.
     *
     * @throws IllegalArgumentException naming the key, for anything else
     */
    public static Duration duration(String key, String text) {
        String expected = "a duration from 0s to 365d, such as 500ms, 2s, 1m or PT2S";
        String plain = text.strip().toLowerCase(Locale.ROOT);
        Matcher matcher = DURATION.matcher(plain);
        try {
            Duration value = matcher.matches()
                    ? Duration.ofNanos(new BigDecimal(matcher.group(1))
                            .multiply(BigDecimal.valueOf(unit(matcher.group(2)).toNanos()))
                            .toBigInteger()
                            .longValueExact())
                    : Duration.parse(plain);
            if (value.isNegative() || value.compareTo(LONGEST) > 0) {
                throw invalid(key, text, expected);
            }
            return value;
        } catch (DateTimeParseException | ArithmeticException e) {
            throw invalid(key, text, expected);
        }
    }

    /** Writes a duration so that {@link #duration} reads it back exactly. */
    public static String text(Duration duration) {
        boolean small = duration.getSeconds() == 0 && !duration.isZero();
        BigDecimal seconds = BigDecimal.valueOf(duration.getSeconds()).add(BigDecimal.valueOf(duration.getNano(), 9));
        return seconds.movePointRight(small ? 3 : 0).stripTrailingZeros().toPlainString() + (small ? "ms" : "s");
    }

    /** The valid word that takes the fewest edits to reach from the given one. There must be at least one. */
    public static String nearest(String given, Collection<String> valid) {
        String word = shorten(given).toLowerCase(Locale.ROOT);
        return valid.stream()
                .min(Comparator.<String>comparingInt(candidate -> edits(word, candidate))
                        .thenComparing(Comparator.naturalOrder()))
                .orElseThrow();
    }

    /** The error for a value that is not what {@code expected} describes. */
    public static IllegalArgumentException invalid(String key, String text, String expected) {
        return new IllegalArgumentException("Bad value " + quote(text) + " for " + key + ": expected " + expected);
    }

    /** The error for a key that is not one of the valid ones. */
    public static IllegalArgumentException unknown(String key, Collection<String> valid) {
        return new IllegalArgumentException(
                "Unknown setting " + quote(key) + ". Did you mean " + nearest(key, valid) + "?");
    }

    /** Someone's text, shortened and on one line, for a message. */
    public static String quote(String text) {
        return "'" + shorten(text).replaceAll("[\\p{Cc}\\p{Cf}]", "?") + "'";
    }

    private static String shorten(String text) {
        return text.length() > LONGEST_QUOTE ? text.substring(0, LONGEST_QUOTE) + "..." : text;
    }

    private static Duration unit(String name) {
        return switch (name) {
            case "ms" -> Duration.ofMillis(1);
            case "s" -> Duration.ofSeconds(1);
            case "m" -> Duration.ofMinutes(1);
            case "h" -> Duration.ofHours(1);
            default -> Duration.ofDays(1);
        };
    }

    /** Insertions and deletions only, so that a word with a part left out stays close to the whole. */
    private static int edits(String from, String to) {
        int[][] shared = new int[from.length() + 1][to.length() + 1];
        for (int i = 1; i <= from.length(); i++) {
            for (int j = 1; j <= to.length(); j++) {
                shared[i][j] = from.charAt(i - 1) == to.charAt(j - 1)
                        ? shared[i - 1][j - 1] + 1
                        : Math.max(shared[i - 1][j], shared[i][j - 1]);
            }
        }
        return from.length() + to.length() - 2 * shared[from.length()][to.length()];
    }

    /** A constant as settings, journals and meters spell it: {@code half-open}. */
    public static String word(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
