package dev.rideout.simulator.report;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.rideout.simulator.page.Page;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/** Damages a real journal in its bytes, its values and its order, and makes the whole report of it. */
class JournalFuzzTest {
    private static final int JOURNALS = 25 * Integer.getInteger("fuzz.scale", 1);
    private static final long LARGEST_PAGE = 2 << 20;
    private static final Pattern FIELD = Pattern.compile("\"([\\w.-]+)\":(\"[^\"]*\"|[\\w.]+)");
    private static final List<String> VALUES = List.of("""
            0 -1 1 2 1e308 1e-320 2147483648 9223372036854775807 null true false [] {} "" "NaN" "Infinity" "0s" "1ms" "365d"
            "immediate" "unlimited" "none" "open" "half-open" "ramping" "closed" "reconnecting" "\\ud800" "</script>" "%s"
            """.strip().split("\\s+"));
    private static final List<String> TIMES = List.of(
            "1970-01-01T00:00:00Z",
            "2026-12-31T11:38:49Z",
            "2026-12-31T23:59:60Z",
            "2027-06-01T00:00:00Z",
            "9998-12-31T23:59:59Z");
    private static final List<String> RUNS = List.of("[", "{\"a\":", "9", "\0", "\n", "\u00ff", "{\"v\":");

    private final Random random = new Random(Long.getLong("fuzz.seed", 1));

    @Test
    @Timeout(value = 1, unit = TimeUnit.HOURS)
    void aDamagedJournalGivesABoundedReportOrIsRefused(@TempDir(cleanup = CleanupMode.ON_SUCCESS) Path folder)
            throws IOException {
        List<String> sound;
        try (InputStream in = getClass().getResourceAsStream("/journal-v1.jsonl")) {
            sound = new String(in.readAllBytes(), ISO_8859_1).lines().toList();
        }
        Path journal = folder.resolve("damaged.jsonl");
        int reported = 0;
        for (int i = 0; i < JOURNALS; i++) {
            List<String> lines = new ArrayList<>(sound);
            for (int edits = 1 << random.nextInt(7); edits > 0; edits--) {
                damage(lines, sound);
            }
            Files.writeString(journal, String.join("\n", lines), ISO_8859_1);
            reported +=
                    assertTimeoutPreemptively(Duration.ofMinutes(2), () -> report(journal), journal::toString) ? 1 : 0;
        }
        System.out.printf("fuzz: journals: %d damaged, %d reported, the others refused%n", JOURNALS, reported);
        assertThat(reported).isGreaterThan(JOURNALS / 2);
    }

    private static boolean report(Path journal) throws IOException {
        OutageReport report;
        try {
            report = OutageReport.read(List.of(journal));
        } catch (IllegalArgumentException e) {
            assertThat(e).hasMessageStartingWith(journal.toString());
            return false;
        }
        assertThat(new ObjectMapper().readTree(report.toJson()).isObject()).isTrue();
        Page page = Page.titled("Damaged");
        report.drawOn(page);
        Path html = journal.resolveSibling("report.html");
        page.write(html);
        assertThat(Files.size(html)).as(html.toString()).isLessThan(LARGEST_PAGE);
        return true;
    }

    private void damage(List<String> lines, List<String> sound) {
        int index = random.nextInt(lines.size());
        String line = lines.get(index);
        int at = random.nextInt(line.length() + 1);
        switch (random.nextInt(12)) {
            case 0 -> lines.set(index, line.substring(0, at));
            case 1 -> lines.set(index, line.substring(0, at) + (char) random.nextInt(256) + line.substring(at));
            case 2 ->
                lines.set(
                        index, line.substring(0, at) + pick(RUNS).repeat(1 << random.nextInt(18)) + line.substring(at));
            case 3 -> Collections.swap(lines, index, random.nextInt(lines.size()));
            case 4 -> lines.addAll(index, Collections.nCopies(1 << random.nextInt(6), pick(sound)));
            case 5 -> lines.set(index, "");
            case 6 -> lines.set(index, line.replaceFirst("\\d{4}-[^\"]*Z", pick(TIMES)));
            default -> {
                // The settings steer the simulations, so they get more than their share.
                int chosen = random.nextInt(3) == 0 ? random.nextInt(2) * 6 : index;
                lines.set(chosen, withOtherValue(lines.get(chosen)));
            }
        }
    }

    private String withOtherValue(String line) {
        List<MatchResult> fields = FIELD.matcher(line).results().toList();
        if (fields.isEmpty()) {
            return line;
        }
        MatchResult field = pick(fields);
        return line.substring(0, field.start(2)) + pick(VALUES) + line.substring(field.end(2));
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
