package dev.rideout.examples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertLinesMatch;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

/** Runs each program in a JVM of its own, so that it must also end by itself. */
class ExamplesTest {
    /** What each prints, line by line, as text or a regular expression. Kafka comes first, as it mostly waits. */
    private static final List<Example> EXAMPLES = List.of(
            example(
                    "KafkaOrders",
                    "Shipped tea",
                    "Killed Kafka, and took an order all the same",
                    "Shipped scones",
                    "Parcels: [scones, tea]"),
            example(
                    "DatabaseRestart",
                    "Killed the database, with the tea not yet committed",
                    "The basket holds [scones, tea]"),
            example(
                    "LostCommit",
                    "plain: failed with SQLState \\d+",
                    "rideout: paid",
                    "Replies lost: 2",
                    "Payments made: [plain, rideout]"),
            example(
                    "OutboxRelay",
                    "Rolled back a second order of tea, and its message with it",
                    "The mail server is down",
                    "The mail server is down",
                    "Mailed tea",
                    "Mailed scones",
                    "Mailed jam"),
            example(
                    "ParkedMessage",
                    "Billed customer-2 for jam",
                    "Dead letters: 1",
                    "Mended the catalog, and retried 1",
                    "Billed customer-1 for samovar",
                    "Billed customer-1 for tea",
                    "Dead letters: 0"),
            example(
                    "Jobs",
                    "Added: true",
                    "Added again: false",
                    "Run 1 fails",
                    "Run 2 fails",
                    "Run 3 sends a reminder of invoice-7"),
            example("InboxOnce", "Delivery 1 ships", "Delivery 2 is a duplicate", "Parcels: [tea]"),
            example("Deadlock", "2 transfers took ([3-9]|\\d\\d+) runs", "Balances: [75, 125]"),
            example(
                    "HttpRetry",
                    "With a key: status 201, requests 2, charges 1",
                    "Without a key: an error, requests 1, charges 1"),
            example("HttpFailover", "Answered by east", "Stopped east", "Answered by west"),
            example(
                    "MetersAndJournal",
                    "Event: CLOSED to RECONNECTING",
                    "Event: RECONNECTING to RAMPING",
                    "Event: RAMPING to CLOSED",
                    "Meter: rideout.retries 1.0",
                    "Meter: rideout.probes.failed 2.0",
                    "Now try: ./rideout report .*jsonl"),
            example(
                    "RetriedCall",
                    "Read 4.20 at attempt 3",
                    "A refused write succeeded at attempt 2",
                    "A write that timed out failed at attempt 1",
                    "100 calls to a dead service made 5 attempts",
                    "The circuit is OPEN, and the answer is: ask at the till"),
            example(
                    "RabbitMqOrders",
                    "Shipped tea",
                    "Broke the connection before the acknowledgement",
                    "Shipped scones",
                    "Parcels: [scones, tea]"));

    private static final ExecutorService RUNNERS = Executors.newFixedThreadPool(2);

    private record Example(String name, List<String> lines) {}

    private static Example example(String name, String... lines) {
        return new Example(name, List.of(lines));
    }

    @AfterAll
    static void stopRunners() {
        RUNNERS.shutdownNow();
    }

    @TestFactory
    List<DynamicTest> eachProgramPrintsThatItRodeOutItsFault() {
        List<DynamicTest> tests = new ArrayList<>();
        for (Example example : EXAMPLES) {
            Callable<List<String>> printed = start(example.name());
            tests.add(DynamicTest.dynamicTest(example.name(), () -> assertLinesMatch(example.lines(), printed.call())));
        }
        return tests;
    }

    /** Erlang hardly starts on a busy machine, so RabbitMQ has its turn when the others are done. */
    private static Callable<List<String>> start(String name) {
        if (name.equals("RabbitMqOrders")) {
            return () -> run(name);
        }
        Future<List<String>> running = RUNNERS.submit(() -> run(name));
        return running::get;
    }

    @Test
    void everyProgramIsRunHereAndListedInTheReadme() throws IOException {
        List<String> programs = new ArrayList<>();
        try (Stream<Path> files = Files.list(Path.of("src/main/java/dev/rideout/examples"))) {
            for (Path file : files.toList()) {
                if (Files.readString(file).contains("static void main")) {
                    programs.add(file.getFileName().toString().replace(".java", ""));
                }
            }
        }
        assertThat(EXAMPLES).extracting(Example::name).containsExactlyInAnyOrderElementsOf(programs);
        assertThat(Files.readString(Path.of("../README.md"))).contains(programs);
    }

    private static List<String> run(String name) throws IOException, InterruptedException {
        Path folder = Files.createDirectories(Path.of("target", "printed"));
        Path out = folder.resolve(name + ".out");
        Path log = folder.resolve(name + ".log");
        Process process = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-XX:+UseSerialGC",
                        "-XX:-UsePerfData",
                        "-cp",
                        System.getProperty("java.class.path"),
                        "dev.rideout.examples." + name)
                .redirectOutput(out.toFile())
                .redirectError(log.toFile())
                .start();
        try {
            boolean ended = process.waitFor(170, TimeUnit.SECONDS);
            String said = Files.readString(out) + Files.readString(log);
            assertThat(ended).as("%s ends, having said:%n%s", name, said).isTrue();
            assertThat(process.exitValue())
                    .as("%s succeeds, having said:%n%s", name, said)
                    .isZero();
        } finally {
            // Not forcibly, so that it takes its servers with it.
            process.destroy();
        }
        List<String> lines = Files.readAllLines(out);
        for (String line : lines) {
            if (line.startsWith("Now try: ./rideout report ")) {
                Path journal = Path.of(line.substring("Now try: ./rideout report ".length()));
                assertThat(journal).content().contains("\"event\":\"probe-failed\"");
                Files.delete(journal);
            }
        }
        return lines;
    }
}
