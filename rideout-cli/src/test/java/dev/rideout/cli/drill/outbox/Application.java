package dev.rideout.cli.drill.outbox;

import dev.rideout.testkit.child.Jvm;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A child JVM that takes commands on its input, and reports in lines. What it said outlasts a kill. */
final class Application implements Killable, AutoCloseable {
    private final String name;
    private final Waits waits;
    private final Path reports;
    private final ProcessBuilder command;
    private @Nullable Process process;

    /** The child's side. */
    interface Commands {
        void obey(String command) throws Exception;
    }

    Application(Folder folder, Waits waits, Class<?> main, List<String> arguments) {
        this.waits = waits;
        name = main.getSimpleName();
        reports = folder.write(name + ".out", "");
        List<String> options = List.of(
                "-Xmx128m",
                "-XX:+UnlockDiagnosticVMOptions",
                "-XX:-BytecodeVerificationRemote",
                "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
                "-Djava.io.tmpdir=" + folder.path());
        command = new ProcessBuilder(Jvm.command(options, main, arguments.toArray(String[]::new)))
                .redirectOutput(Redirect.appendTo(reports.toFile()))
                .redirectError(
                        Redirect.appendTo(folder.path().resolve(name + ".log").toFile()));
    }

    /** Runs in the child. The end of its input halts it, so it can't outlive even a test that was killed. */
    static void serve(Commands commands) {
        var thread = new Thread(() -> {
            try (var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))) {
                for (String line = input.readLine(); line != null; line = input.readLine()) {
                    commands.obey(line);
                }
            } catch (Exception e) {
                System.err.println(e);
            } finally {
                Runtime.getRuntime().halt(1);
            }
        });
        thread.setDaemon(true);
        thread.start();
    }

    /** Runs in the child. The line is written at once, so that a kill can't cut it. */
    static void report(String subject, Object value) {
        System.out.print(subject + ": " + value + "\n");
    }

    /** Returns at once: that it is ready shows in its work. */
    @Override
    public void start() {
        try {
            process = command.start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    void tell(String line) {
        try {
            OutputStream input = Objects.requireNonNull(process).getOutputStream();
            input.write((line + "\n").getBytes(StandardCharsets.UTF_8));
            input.flush();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Gives a command that it hasn't had before, and returns the first report with that as its subject. */
    String ask(String line) {
        tell(line);
        waits.until(name + " to " + line, () -> {
            requireRunning();
            return !said(line).isEmpty();
        });
        return said(line).get(0);
    }

    /** The values of all reports on a subject. */
    List<String> said(String subject) {
        try {
            String text = Files.readString(reports, StandardCharsets.ISO_8859_1);
            return text.substring(0, text.lastIndexOf('\n') + 1)
                    .lines()
                    .filter(line -> line.startsWith(subject + ": "))
                    .map(line -> line.substring(subject.length() + 2))
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    void requireRunning() {
        if (!isRunning()) {
            throw new Waits.Stall(name + " ended by itself.");
        }
    }

    @Override
    public void kill() {
        if (process != null) {
            process.destroyForcibly().onExit().join();
        }
    }

    @Override
    public boolean isRunning() {
        return process != null && process.isAlive();
    }

    @Override
    public void close() {
        kill();
    }
}
