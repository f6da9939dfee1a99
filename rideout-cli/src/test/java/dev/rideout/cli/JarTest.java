package dev.rideout.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.PostgresServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A user's path: a fresh copy of the sources, the launcher, the real build, and the jar that it makes. */
class JarTest {
    /** As a shell starts a foreground job: in a group of its own, and with SIGINT on even if our parent ignores it. */
    private static final List<String> AS_A_JOB =
            List.of("perl", "-e", "$SIG{INT} = 'DEFAULT'; setpgrp; exec @ARGV", "--");

    @TempDir
    static Path folder;

    @TempDir
    Path scratch;

    @BeforeAll
    @Timeout(value = 10, unit = TimeUnit.MINUTES)
    static void build() throws Exception {
        Path root = Path.of("").toAbsolutePath().getParent();
        for (Path file : Sources.under(root).stream().map(root::relativize).toList()) {
            if (file.toString().matches("rideout|\\.mvn/.*|([\\w-]+/)*(pom\\.xml|src/(main|build)/.*)")) {
                Path copy = folder.resolve("a checkout").resolve(file);
                Files.createDirectories(copy.getParent());
                Files.copy(root.resolve(file), copy, StandardCopyOption.COPY_ATTRIBUTES);
            }
        }
        try (Child child = start(folder, Map.of(), "explain", "--json")) {
            Run run = child.finish().exited(0);
            assertThat(run.err()).contains("building");
            assertThat(run.json().at("/retry/waits_ms")).hasSize(2);
        }
    }

    @BeforeEach
    void letAServersOwnUserIn() throws IOException {
        Files.setPosixFilePermissions(scratch, PosixFilePermissions.fromString("rwxr-xr-x"));
    }

    @Test
    void theDefaultDrillPassesAndLeavesNothingBehind() throws Exception {
        try (Child child = start(scratch, Map.of(), "drill")) {
            Run run = child.finish().exited(0);

            assertThat(run.out())
                    .contains("a private H2", "restart:", "crash:", "reset:", "lost-reply:", "late-commit:", "PASSED")
                    .containsPattern("plain driver +blind retry +Rideout")
                    .containsPattern("doubled +0 +[1-9]\\d* +0")
                    .containsPattern("late-commit:.*(\\R.+){4}\\R +doubled +0 +50 +0\\R +failed but applied +50 +0 +0")
                    .containsPattern("time to resume( +\\d+ ms){3}");
            assertThat(run.err()).contains("down", "auditing").doesNotContain("building", "Exception", "SLF4J");
            assertThat(scratch).isEmptyDirectory();
        }
    }

    @Test
    void noDriverLogsAPassword() throws Exception {
        String url = "jdbc:postgresql://127.0.0.1/too/deep?password=hunter2";
        try (Child child = start(scratch, Map.of(), "schema", "--apply", "--url", url)) {
            assertThat(child.finish().refusal()).doesNotContain("hunter2");
        }
    }

    @ParameterizedTest
    @CsvSource({"h2, INT, true, 130", "postgresql, TERM, false, 143", "mariadb, INT, true, 130"})
    void aSignalEndsThePrivateServerAndDeletesItsData(String db, String signal, boolean toGroup, int exit)
            throws Exception {
        try (Child child = start(scratch, Map.of(), "drill", "--db", db, "--fault", "late-commit")) {
            child.awaitProgress("striking");
            List<ProcessHandle> server = child.descendants();
            assertThat(server).isNotEmpty();
            assertThat(scratch).isNotEmptyDirectory();

            child.signal(signal, toGroup);

            Run run = child.finish().exited(exit);
            assertThat(run.out()).isEmpty();
            assertThat(run.err()).doesNotContain("Exception");
            // An orphan that nobody reaps counts as alive, but has no command.
            assertThat(server)
                    .noneMatch(process ->
                            process.isAlive() && process.info().command().isPresent());
            assertThat(scratch).isEmptyDirectory();
        }
    }

    @ParameterizedTest
    @CsvSource({"late-commit, striking, INT, 130", "restart, down, TERM, 143"})
    void aSignalRemovesTheScratchSchema(String fault, String phase, String signal, int exit) throws Exception {
        try (DatabaseServer server = PostgresServer.launch()) {
            List<String> before = Schemas.on(server);
            try (Child child = start(
                    scratch,
                    Map.of("RIDEOUT_PASSWORD", server.user().password()),
                    "drill",
                    "--url=" + server.url(),
                    "--user=" + server.user().name(),
                    "--fault=" + fault,
                    "--outage=5m")) {
                child.awaitProgress("s " + phase);
                assertThat(Schemas.on(server)).hasSize(before.size() + 1);

                child.signal(signal, true);

                assertThat(child.finish().exited(exit).err())
                        .contains("cleaning up")
                        .doesNotContain("Exception");
            }
            assertThat(Schemas.on(server)).isEqualTo(before);
        }
    }

    private static Child start(Path temporary, Map<String, String> environment, String... args) throws IOException {
        var words = new ArrayList<>(AS_A_JOB);
        words.add(folder.resolve("a checkout/rideout").toString());
        words.addAll(List.of(args));
        var command = new ProcessBuilder(words).directory(temporary.toFile());
        command.environment().put("JAVA_HOME", System.getProperty("java.home"));
        command.environment().put("JAVA_OPTS", "-Djava.io.tmpdir=" + temporary);
        command.environment().putAll(environment);
        return new Child(command, folder);
    }
}
