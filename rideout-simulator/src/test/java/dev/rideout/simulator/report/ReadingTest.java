package dev.rideout.simulator.report;

import static dev.rideout.simulator.report.Reports.json;
import static dev.rideout.simulator.report.Reports.line;
import static dev.rideout.simulator.report.Reports.move;
import static dev.rideout.simulator.report.Reports.text;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ReadingTest {
    /** A drill, as the first release of the format wrote it, with other host names. It is never to be written again. */
    private static final Path VERSION_1 = Path.of("src/test/resources/journal-v1.jsonl");

    @TempDir
    Path folder;

    private Path file(String name, CharSequence content) throws IOException {
        return Files.writeString(folder.resolve(name), content);
    }

    @Test
    void aJournalOfVersionOneIsStillRead() throws IOException {
        JsonNode report = json(VERSION_1);

        assertThat(report.get("notes")).isEmpty();
        assertThat(report.get("outages")).hasSize(1);
        assertThat(report.at("/outages/0/recovery/server_ms")).hasToString("{\"least\":3027,\"most\":7078}");
        assertThat(report.at("/outages/0/counts/replayed").asInt()).isEqualTo(6);
        assertThat(report.at("/outages/0/recommendation/name").asText()).startsWith("defaults");
    }

    @Test
    void rotatedFilesInAnyOrderAndRepeatedOnesReadAsOne() throws IOException {
        List<String> lines = Files.readAllLines(VERSION_1);
        Path oldest = Files.write(folder.resolve("app.2"), lines.subList(0, 14));
        Path older = Files.write(folder.resolve("app.1"), lines.subList(14, 17));
        Path newest = Files.write(folder.resolve("app"), lines.subList(17, lines.size()));
        Path earlyCopy = Files.write(folder.resolve("copy"), lines.subList(17, 19));
        Path link = Files.createSymbolicLink(folder.resolve("link"), older);

        JsonNode report = json(earlyCopy, newest, link, oldest, older, newest);

        assertThat(report.get("outages")).isEqualTo(json(VERSION_1).get("outages"));
        assertThat(report.get("events").asInt()).isEqualTo(lines.size());
        assertThat(report.get("notes").toString()).contains("Skipped 3 files");
    }

    @Test
    void aByteOrderMarkWindowsLineEndsAndBlankLinesReadAsClean() throws IOException {
        String lines = Files.readString(VERSION_1);
        JsonNode clean = json(VERSION_1);

        assertThat(json(file("a", "\ufeff" + lines.replace("\n", "\r\n \r\n")))).isEqualTo(clean);
        assertThat(json(file("b", "\ufeff\n" + lines.strip()))).isEqualTo(clean);
    }

    @Test
    void aLineCutAnywhereIsCountedAndCostsNoOtherLine() throws IOException {
        String whole = line(0, "p", "shop", "replayed", ",\"steps\":2");
        for (int length = 1; length < whole.length() - 1; length++) {
            String half = whole.substring(0, length);
            JsonNode report = json(file("cut", half + "\n" + whole + half + whole + half));

            assertThat(report.get("skipped_lines").asInt()).as(half).isEqualTo(3);
            assertThat(report.get("events").asInt()).as(half).isEqualTo(2);
        }
    }

    @Test
    void aLineOverTheLimitIsSkippedAndSaidToBe() throws IOException {
        String huge = line(0, "p", "x".repeat(200_000), "shed", "");

        assertThat(text(file("a", huge + line(1, "p", "shop", "shed", "") + huge.strip())))
                .contains("in 1 event ", "Skipped 2 lines of 64 KiB or more");
    }

    @Test
    void anEmptyJournalIsSaidToBe() throws IOException {
        assertThat(text(file("a", ""))).isEqualTo("The journal is empty: it holds no events.\n");
        assertThat(text(file("b", "{\"v\":1,\"pro"))).contains("is empty", "1 cut-off");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "INFO started\n",
                "{\"level\":\"INFO\"}\n",
                "[1,2]",
                "{\"v\":1}\n",
                "{\"v\":3,\"x\":1}",
                "\u001f\0\0\0"
            })
    void aWrongFileIsRefused(String content) throws IOException {
        Path wrong = file("wrong.log", content);

        assertThatIllegalArgumentException()
                .isThrownBy(() -> json(VERSION_1, wrong))
                .withMessageContaining("wrong.log is not a Rideout journal");
    }

    @Test
    void aNewerFormatIsRefusedEvenAfterOlderLines() throws IOException {
        String old = line(0, "p", "shop", "shed", "");
        Path upgraded = file("a", old + old.replace("\"v\":1", "\"v\":2"));

        assertThatIllegalArgumentException()
                .isThrownBy(() -> json(upgraded))
                .withMessageContainingAll("line 2", "version 2", "newer Rideout");
    }

    @Test
    void unknownEventsAndFieldsAreSkipped() throws IOException {
        Path journal = file("a", line(0, "p", "shop", "novelty", "") + line(1, "p", "shop", "shed", ",\"x\":[{}]"));

        assertThat(text(journal)).contains("Callers shed | 1").doesNotContain("Note", "Skipped");
    }

    @Test
    void everyLimitThatCutsSomethingIsDisclosed() throws IOException {
        var lines = new StringBuilder();
        for (int i = 0; i < 600; i++) {
            lines.append(move(0, "p" + i, "fleet", "closed", "open"));
        }
        for (int i = 0; i < 120; i++) {
            lines.append(move(i * 10_000L, "p", "shop", "closed", "open"))
                    .append(line(i * 10_000L, "p", "shop", "shed", ""))
                    .append(move(i * 10_001L, "p", "shop", "open", "closed"))
                    .append(line(0, "p", "api", "retrying", ",\"cause\":\"cause" + i + "\""))
                    .append(line(0, "p", "name" + i, "shed", ""));
        }
        lines.append(line(0, "p", "shop", "shed", ""));

        assertThat(text(file("a", lines)))
                .contains("121 outages", "first 100 dependencies", "leaves out 23 events", "500 circuits")
                .contains("100 longest outages", "Only 10 outages", "Only 40 causes", "Retries | 80 | (other causes)")
                .contains("Callers shed | 111", "Time runs backwards in 1 place");
    }

    @Test
    void thinningKeepsPeaksAndTheWholeSpan() {
        var series = new Series();
        for (int i = 0; i < 100_000; i++) {
            series.add(i, i == 777 ? 50 : 1);
        }

        assertThat(series.size()).isBetween(Series.MOST_POINTS / 4, Series.MOST_POINTS);
        assertThat(series.time(series.size() - 1)).isGreaterThan(98_000);
        assertThat(Math.max(series.value(0), series.value(1))).isEqualTo(50);
    }

    @Test
    void aMillionEventsFitInASmallHeap() throws Exception {
        Path journal = folder.resolve("big");
        try (Writer out = Files.newBufferedWriter(journal)) {
            // One process is in one long outage, and the other in one short outage after another.
            out.write(move(0, "a", "shop", "closed", "reconnecting"));
            for (long i = 0; i < 200_000; i++) {
                out.write(line(i * 10, "a", "shop", "probe-started", ",\"waited_ms\":10,\"waiting\":" + i));
                out.write(line(i * 10, "a", "shop", "probe-failed", ",\"cause\":\"" + i + "\""));
                out.write(line(i * 10, "a", "shop", "shed", ""));
                out.write(move(i * 10, "b", "api", "closed", "open"));
                out.write(move(i * 10 + 1, "b", "api", "open", "closed"));
            }
        }
        Path output = folder.resolve("out");
        Process child = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-Xmx24m",
                        "-XX:+UseSerialGC",
                        "-XX:TieredStopAtLevel=1",
                        "-cp",
                        System.getProperty("java.class.path"),
                        Print.class.getName(),
                        journal.toString())
                .redirectErrorStream(true)
                .redirectOutput(output.toFile())
                .start();
        try {
            assertThat(child.waitFor(5, TimeUnit.MINUTES)).isTrue();
        } finally {
            child.destroyForcibly();
        }

        assertThat(Files.readString(output)).contains("200,001 outages in 1,000,001 events", "Callers shed | 200,000");
        assertThat(child.exitValue()).isZero();
    }

    static final class Print {
        private Print() {}

        public static void main(String[] args) throws IOException {
            System.out.println(text(Path.of(args[0])));
        }
    }
}
