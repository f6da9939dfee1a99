package dev.rideout.spi;

import static org.assertj.core.api.Assertions.assertThat;

import java.math.BigInteger;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class DurationFuzzTest {
    private static final int CASES = 2000 * Integer.getInteger("fuzz.scale", 1);
    private static final Instant NOW = Instant.parse("2026-03-01T12:00:00Z");
    private static final Duration LONGEST_WAIT = Duration.ofDays(366);
    private static final List<String> UNITS = List.of("ms", "s", "m", "h", "d");
    private static final List<Long> MILLIS = List.of(1L, 1000L, 60_000L, 3_600_000L, 86_400_000L);
    private static final List<String> NOISE =
            List.of("", "-", "+", ".", ",", " ", "\n", "e9", "0", "99", "9223372036854775807", "P", "T", "S", "\u0663");
    private static final List<DateTimeFormatter> DATES = Stream.of(
                    "EEE, dd MMM yyyy HH:mm:ss 'GMT'", "EEEE, dd-MMM-yy HH:mm:ss 'GMT'", "EEE MMM ppd HH:mm:ss yyyy")
            .map(form -> DateTimeFormatter.ofPattern(form, Locale.US).withZone(ZoneOffset.UTC))
            .toList();

    private final Random random = new Random(Long.getLong("fuzz.seed", 1));

    @Test
    void aDurationIsReadBackAsItWasWritten() {
        for (int i = 0; i < CASES; i++) {
            Duration duration = duration();

            assertThat(read(Settings.text(duration))).hasValue(duration);
            assertThat(read(duration.toString())).hasValue(duration);
        }
    }

    @Test
    void anAmountOfAnySizeIsExactOrRefusedAndNeverWrapsAround() {
        for (int i = 0; i < CASES; i++) {
            BigInteger amount = amount();
            int unit = random.nextInt(UNITS.size());
            BigInteger millis = amount.multiply(BigInteger.valueOf(MILLIS.get(unit)));
            boolean fits = millis.compareTo(BigInteger.valueOf(Settings.LONGEST.toMillis())) <= 0;

            assertThat(read(amount + UNITS.get(unit)))
                    .as("%s%s", amount, UNITS.get(unit))
                    .isEqualTo(fits ? Optional.of(Duration.ofMillis(millis.longValueExact())) : Optional.empty());
        }
    }

    @Test
    void aMangledDurationIsWithinBoundsOrRefused() {
        int accepted = 0;
        for (int i = 0; i < CASES; i++) {
            String text = mangled(random.nextBoolean() ? duration().toString() : Settings.text(duration()));
            Optional<Duration> read = read(text);

            read.ifPresent(value -> assertThat(value).as(text).isBetween(Duration.ZERO, Settings.LONGEST));
            accepted += read.isPresent() ? 1 : 0;
        }
        System.out.printf("fuzz: durations: %d cases for each property; %d mangled ones accepted%n", CASES, accepted);
        assertThat(accepted).isStrictlyBetween(0, CASES);
    }

    @Test
    void retryAfterGivesTheWaitInEveryFormAndABoundedOneForAnythingElse() {
        for (int i = 0; i < CASES; i++) {
            Duration wait = Duration.ofSeconds(random.nextInt(1 << 25) >> random.nextInt(25));
            String date = DATES.get(random.nextInt(DATES.size())).format(NOW.plus(wait));
            BigInteger seconds = amount();

            assertThat(RetryAfter.read(date, NOW))
                    .as(date)
                    .isEqualTo(wait.compareTo(LONGEST_WAIT) < 0 ? wait : LONGEST_WAIT);
            assertThat(RetryAfter.read(date, NOW.plus(wait).plusSeconds(1)))
                    .as(date)
                    .isZero();
            assertThat(BigInteger.valueOf(
                            RetryAfter.read(seconds.toString(), NOW).toSeconds()))
                    .isEqualTo(seconds.min(BigInteger.valueOf(LONGEST_WAIT.toSeconds())));
            String header = mangled(random.nextBoolean() ? date : seconds.toString());
            assertThat(RetryAfter.read(header, NOW)).as(header).isBetween(Duration.ZERO, LONGEST_WAIT);
        }
    }

    private static Optional<Duration> read(String text) {
        try {
            return Optional.of(Settings.duration("deadline", text));
        } catch (IllegalArgumentException e) {
            assertThat(e).as(text).hasMessageContaining("for deadline").hasMessageNotContaining("\n");
            return Optional.empty();
        }
    }

    private Duration duration() {
        return Duration.ofNanos(random.nextLong(Settings.LONGEST.toNanos() + 1) >> random.nextInt(56));
    }

    /** Half of them lie just past a power of two, where a product that overflows would look small. */
    private BigInteger amount() {
        int bits = random.nextInt(70);
        return random.nextBoolean()
                ? new BigInteger(bits, random)
                : BigInteger.ONE.shiftLeft(bits).add(BigInteger.valueOf(random.nextInt(3)));
    }

    private String mangled(String text) {
        StringBuilder mangled = new StringBuilder(text);
        for (int edits = 1 + random.nextInt(3); edits > 0; edits--) {
            int at = random.nextInt(mangled.length() + 1);
            mangled.replace(at, at + random.nextInt(3), NOISE.get(random.nextInt(NOISE.size())));
        }
        return mangled.toString();
    }
}
