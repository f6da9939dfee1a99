package dev.rideout.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The script's own decisions, with scripts in place of Java and Maven. {@link JarTest} has the real ones. */
class LauncherTest {
    @TempDir
    Path folder;

    private Path project;
    private Path bin;
    private Path source;

    @BeforeEach
    void layOut() throws IOException {
        project = folder.toRealPath().resolve("a project");
        source = project.resolve("rideout-core/src/main/A.java");
        Files.createDirectories(source.getParent());
        Files.createFile(source);
        Files.createFile(project.resolve("pom.xml"));
        Files.createFile(project.resolve("rideout-core/pom.xml"));
        Files.copy(Path.of("../rideout"), project.resolve("rideout"), StandardCopyOption.COPY_ATTRIBUTES);
        bin = Files.createDirectory(folder.resolve("bin"));
        for (String tool : List.of("bash", "dirname", "readlink", "sed", "find", "mkdir", "touch", "mv", "tail")) {
            Path installed = Stream.of(System.getenv("PATH").split(":"))
                    .map(directory -> Path.of(directory, tool))
                    .filter(Files::isExecutable)
                    .findFirst()
                    .orElseThrow();
            Files.createSymbolicLink(bin.resolve(tool), installed);
        }
        java("17.0.9");
        program("mvn", "echo noise; touch rideout-cli/target/rideout.jar.part");
        age();
    }

    @Test
    void buildsOnceAndPassesOnArgumentsAndExitCode() throws Exception {
        Run first = launch("explain", "two words", "*");
        Run second = launch();

        assertThat(first.exited(7).out().lines())
                .containsExactly("-jar", project + "/rideout-cli/target/rideout.jar", "explain", "two words", "*");
        assertThat(first.err()).contains("building");
        assertThat(second.exited(7).err()).isEmpty();
    }

    @Test
    void buildsAgainAfterASourceChangesOrGoes() throws Exception {
        launch();
        age();
        Files.writeString(source, "edited");
        assertThat(launch().err()).contains("building");

        age();
        assertThat(launch().err()).isEmpty();
        Files.delete(source);
        assertThat(launch().err()).contains("building");
    }

    @Test
    void aFailedBuildShowsItsErrorsAndRunsNothing() throws Exception {
        program("mvn", "touch rideout-cli/target/rideout.jar.part; echo cannot find symbol; exit 1");

        Run run = launch().exited(2);

        assertThat(run.out()).isEmpty();
        assertThat(run.err()).contains("cannot find symbol", "the build failed");
        assertThat(project.resolve("rideout-cli/target/rideout.jar")).doesNotExist();
    }

    @Test
    void mavenIsNeededOnlyToBuild() throws Exception {
        launch();
        Files.delete(bin.resolve("mvn"));
        launch().exited(7);

        Files.delete(project.resolve("rideout-cli/target/rideout.jar"));
        assertThat(launch().refusal()).contains("needs Maven");
    }

    @Test
    void inAnArchiveItRunsTheJarsBesideItAndBuildsNothing() throws Exception {
        Path lib = Files.createDirectory(project.resolveSibling("lib"));
        assertThat(launch().err()).as("beside another program's lib").contains("building");

        Files.delete(project.resolve("rideout-cli/target/rideout.jar"));
        Files.createFile(lib.resolve("rideout-cli.jar"));
        Run run = launch("explain").exited(7);

        assertThat(run.out().lines()).containsExactly("-cp", lib + "/*", "dev.rideout.cli.Main", "explain");
        assertThat(run.err()).isEmpty();
    }

    @Test
    void saysWhenJavaIsOldOrMissing() throws Exception {
        java("1.8.0_392");
        assertThat(launch().refusal()).contains("Java 17 or newer", "1.8.0_392");
        java("25-ea");
        launch().exited(7);
        Files.delete(bin.resolve("java"));
        assertThat(launch().refusal()).contains("Java 17 or newer", "not found");
    }

    private void java(String version) throws IOException {
        program("java", """
                if [ "$1" = -version ]; then echo 'openjdk version "%s" 2023-10-17' >&2; exit; fi
                printf '%%s\\n' "$@"
                exit 7""".formatted(version));
    }

    private void program(String name, String body) throws IOException {
        Path file = Files.writeString(bin.resolve(name), "#!/bin/sh\n" + body + "\n");
        assertThat(file.toFile().setExecutable(true)).isTrue();
    }

    /** File times are too coarse to order things that happen within one test. */
    private void age() throws IOException {
        FileTime past = FileTime.from(Instant.now().minus(Duration.ofHours(1)));
        try (Stream<Path> all = Files.walk(project)) {
            for (Path path : all.toList()) {
                Files.setLastModifiedTime(path, past);
            }
        }
    }

    /** Always from another folder, through a relative link. */
    private Run launch(String... args) throws Exception {
        Path link = bin.resolve("rideout");
        if (!Files.exists(link)) {
            Files.createSymbolicLink(link, Path.of("../a project/rideout"));
        }
        var words = new ArrayList<>(List.of(link.toString()));
        words.addAll(List.of(args));
        var command = new ProcessBuilder(words).directory(folder.toFile());
        command.environment().clear();
        command.environment().put("PATH", bin.toString());
        try (var child = new Child(command, folder)) {
            return child.finish();
        }
    }
}
