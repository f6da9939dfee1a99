package dev.rideout.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A command in a process of its own, with its output in files. */
public final class Child implements AutoCloseable {
    private final Process process;
    private final Path out;
    private final Path err;

    public Child(ProcessBuilder command, Path folder) throws IOException {
        out = Files.createTempFile(folder, "out", ".txt");
        err = Files.createTempFile(folder, "err", ".txt");
        process =
                command.redirectOutput(out.toFile()).redirectError(err.toFile()).start();
    }

    public void awaitProgress(String text) throws IOException {
        await().atMost(Duration.ofMinutes(2))
                .until(() -> !process.isAlive() || Files.readString(err).contains(text));
        assertThat(Files.readString(err)).contains(text);
    }

    public List<ProcessHandle> descendants() {
        return process.descendants().toList();
    }

    /** To the group is how a terminal sends Ctrl-C. It needs a child that leads a group of its own. */
    public void signal(String name, boolean toGroup) throws IOException, InterruptedException {
        String target = (toGroup ? "-" : "") + process.pid();
        Process kill = new ProcessBuilder("bash", "-c", "kill -s \"$0\" -- \"$1\"", name, target).start();
        assertThat(kill.waitFor()).isZero();
    }

    public Run finish() throws IOException, InterruptedException {
        assertThat(process.waitFor(8, TimeUnit.MINUTES))
                .as("the child has ended")
                .isTrue();
        return new Run(process.exitValue(), Files.readString(out), Files.readString(err));
    }

    @Override
    public void close() {
        descendants().forEach(ProcessHandle::destroyForcibly);
        process.destroyForcibly();
    }
}
