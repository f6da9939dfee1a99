package dev.rideout.simulator.report;

import static dev.rideout.simulator.report.Entry.SECOND;

import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.Locale;

/** Numbers as a reader wants them. */
final class Words {
    private static final DateTimeFormatter CLOCK = DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss 'UTC'", Locale.ROOT)
            .withZone(ZoneOffset.UTC);

    private Words() {}

    static Instant instant(long at) {
        return Instant.EPOCH.plus(at, ChronoUnit.MICROS);
    }

    static String date(long at) {
        return CLOCK.format(instant(at));
    }

    static String time(long micros) {
        long seconds = (micros + SECOND / 2) / SECOND;
        if (micros < SECOND - 500) {
            return (micros + 500) / 1000 + " ms";
        }
        if (seconds < 120) {
            return String.format(Locale.ROOT, seconds < 10 ? "%.2f s" : "%.1f s", (double) micros / SECOND);
        }
        return seconds < 3600
                ? seconds / 60 + " min " + seconds % 60 + " s"
                : seconds / 3600 + " h " + seconds / 60 % 60 + " min";
    }

    static String range(Recovery.Range range) {
        String least = time(range.least());
        String most = time(range.most());
        if (least.equals(most)) {
            return most;
        }
        String unit = most.substring(most.indexOf(' '));
        String from = least.endsWith(unit) && unit.length() <= " ms".length() ? least.replace(unit, "") : least;
        return (range.least() == 0 ? "0" : from) + " to " + most;
    }

    static String number(long count) {
        return String.format(Locale.ROOT, "%,d", count);
    }

    static String count(long count, String thing) {
        return number(count) + " " + thing + (count == 1 ? "" : "s");
    }
}
