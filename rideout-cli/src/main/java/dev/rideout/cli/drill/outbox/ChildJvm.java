package dev.rideout.cli.drill.outbox;

import dev.rideout.cli.command.Terminal;
import dev.rideout.testkit.child.Jvm;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A {@link ChildMain} in a JVM of its own. It is ready when its output says "is running". */
final class ChildJvm implements Killable, AutoCloseable {
    static final String READY = "is running";

    private static final int LOG_TAIL = 600;

    private final String name;
    private final Waits waits;
    private final Path log;
    private final ProcessBuilder command;
    private @Nullable Process process;

    ChildJvm(Folder folder, Waits waits, String name, String... arguments) {
        this.name = name;
        this.waits = waits;
        log = folder.path().resolve(name + ".log");
        var words = new ArrayList<>(
                Jvm.command(List.of("-Xmx256m", "-Djava.io.tmpdir=" + folder.path()), ChildMain.class, name));
        words.addAll(List.of(arguments));
        command = new ProcessBuilder(words)
                .directory(folder.path().toFile())
                .redirectErrorStream(true)
                .redirectOutput(log.toFile());
    }

    @Override
    public void start() {
        try {
            process = command.start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        waits.until("the " + name + " to start", () -> {
            requireRunning();
            return output().contains(READY);
        });
    }

    void requireRunning() {
        if (!isRunning()) {
            String output = output();
            throw new Waits.Stall("The " + name + " ended by itself. Its log ends: "
                    + Terminal.oneLine(output.substring(Math.max(0, output.length() - LOG_TAIL))));
        }
    }

    private String output() {
        try {
            // Not readString, which refuses a character that is half written.
            return new String(Files.readAllBytes(log), Charset.defaultCharset());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    void signal(String signal) {
        String pid = Long.toString(Objects.requireNonNull(process).pid());
        try {
            Process kill = new ProcessBuilder("sh", "-c", "kill -s \"$0\" \"$1\"", signal, pid).start();
            if (kill.onExit().join().exitValue() != 0) {
                throw new Waits.Stall("The " + name + " could not be sent SIG" + signal + ".");
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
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
