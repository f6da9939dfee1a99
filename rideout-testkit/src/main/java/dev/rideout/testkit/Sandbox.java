package dev.rideout.testkit;

import dev.rideout.testkit.child.Ports;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.net.DatagramSocket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What every private server needs: a folder, a port and a child process, none of which outlives the JVM. */
final class Sandbox {
    static final String UNPRIVILEGED_USER = "nobody";

    private static final Duration PATIENCE = Duration.ofMinutes(2);
    private static final int LOG_TAIL_BYTES = 2000;

    /** Work on the folder or the process. */
    interface Step {
        void run() throws IOException;
    }

    /** Something to wait for. */
    interface Condition {
        boolean holds() throws IOException;
    }

    private final String name;
    private final Path folder;
    private final DatagramSocket claim;
    private final List<DatagramSocket> furtherClaims = new CopyOnWriteArrayList<>();
    private final int port;
    private final Thread exitHook;
    private final ReentrantLock lock = new ReentrantLock();
    private volatile @Nullable Process process;
    private boolean closed;

    Sandbox(String name) {
        this.name = name;
        claim = Ports.claim();
        port = claim.getLocalPort();
        try {
            folder = Files.createTempDirectory("rideout-" + name + "-");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        exitHook = new Thread(this::close, "rideout-" + name + "-cleanup");
        Runtime.getRuntime().addShutdownHook(exitHook);
    }

    static String checkDatabaseName(String name) {
        if (!name.matches("[a-z][a-z0-9_]{0,62}")) {
            throw new IllegalArgumentException("A database name is a lower-case letter, then up to 62 lower-case"
                    + " letters, digits and underscores: " + name);
        }
        return name;
    }

    Path folder() {
        return folder;
    }

    int port() {
        return port;
    }

    /** Another port, which is reserved like the first. */
    int furtherPort() {
        DatagramSocket further = Ports.claim();
        furtherClaims.add(further);
        return further.getLocalPort();
    }

    boolean isRunning() {
        Process current = process;
        return current != null && current.isAlive();
    }

    Process process() {
        Process current = process;
        if (current == null || !current.isAlive()) {
            throw failure("is not running");
        }
        return current;
    }

    /** Changes to the server run one at a time, so that the exit hook never races with a start. */
    void exclusively(Step step) {
        lock.lock();
        try {
            if (closed) {
                throw new IllegalStateException("The " + name + " server is closed");
            }
            step.run();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } finally {
            lock.unlock();
        }
    }

    /** Runs the first steps of a server's life, and leaves nothing behind if they fail. */
    void setUp(Step step) {
        try {
            exclusively(step);
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    /** Under root, gives the folder to {@code nobody}. Returns the words that run a command as the folder's owner. */
    List<String> dropPrivileges() throws IOException {
        if (!Files.getAttribute(folder, "unix:uid").equals(0)) {
            return List.of();
        }
        var owner = folder.getFileSystem().getUserPrincipalLookupService().lookupPrincipalByName(UNPRIVILEGED_USER);
        try (Stream<Path> paths = Files.walk(folder)) {
            for (Path path : paths.toList()) {
                Files.setOwner(path, owner);
            }
        }
        // setpriv replaces itself with the program, so the process that we start is the server itself.
        return List.of("setpriv", "--reuid=" + UNPRIVILEGED_USER, "--regid=65534", "--clear-groups");
    }

    /** A command that runs in the folder and writes to the log. */
    ProcessBuilder command(List<String> words) {
        ProcessBuilder.Redirect log = ProcessBuilder.Redirect.appendTo(log().toFile());
        return new ProcessBuilder(words)
                .directory(folder.toFile())
                .redirectOutput(log)
                .redirectError(log);
    }

    /** Runs a tool to its end. */
    void run(ProcessBuilder command) throws IOException {
        Process tool = command.start();
        try {
            await("did not finish " + command.command(), () -> !tool.isAlive());
        } finally {
            tool.destroyForcibly();
        }
        if (tool.exitValue() != 0) {
            throw failure("failed to run " + command.command());
        }
    }

    void spawn(ProcessBuilder command) throws IOException {
        if (isRunning()) {
            throw new IllegalStateException("The " + name + " server is already running");
        }
        process = command.start();
    }

    /** Waits for the server, and fails at once if it dies. */
    void awaitReady(Condition ready) throws IOException {
        await("did not become ready", () -> process().isAlive() && ready.holds());
    }

    void awaitExit() throws IOException {
        await("did not stop", () -> !isRunning());
    }

    void signal(String signal) {
        exclusively(() -> {
            String pid = Long.toString(process().pid());
            run(command(List.of("sh", "-c", "kill -s \"$0\" \"$1\"", signal, pid)));
        });
    }

    void kill() throws IOException {
        Process root = process();
        if (root.children().findAny().isPresent()) {
            // Frozen, it can neither fork a process that we would miss nor react to its children's deaths.
            run(command(List.of("sh", "-c", "kill -STOP \"$0\" || true", Long.toString(root.pid()))));
        }
        List<ProcessHandle> descendants = root.descendants().toList();
        descendants.forEach(ProcessHandle::destroyForcibly);
        root.destroyForcibly();
        awaitExit();
        // An orphan that nobody reaps counts as alive for good, but has no command any more.
        await(
                "left processes behind",
                () -> descendants.stream()
                        .noneMatch(p -> p.isAlive() && p.info().command().isPresent()));
    }

    void close() {
        lock.lock();
        try {
            if (closed) {
                return;
            }
            closed = true;
            if (isRunning()) {
                kill();
            }
            try (Stream<Path> paths = Files.walk(folder)) {
                for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) {
                    Files.delete(path);
                }
            }
            removeExitHook();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } finally {
            claim.close();
            furtherClaims.forEach(DatagramSocket::close);
            lock.unlock();
        }
    }

    private void removeExitHook() {
        try {
            Runtime.getRuntime().removeShutdownHook(exitHook);
        } catch (IllegalStateException exiting) {
            // The hook will find the sandbox closed.
        }
    }

    /** An interrupt is kept for later: giving up half-way would leave a process in an unknown state. */
    void await(String complaint, Condition condition) throws IOException {
        long start = System.nanoTime();
        boolean interrupted = false;
        try {
            while (!condition.holds()) {
                if (System.nanoTime() - start > PATIENCE.toNanos()) {
                    throw failure(complaint + " within " + PATIENCE.toSeconds() + " s");
                }
                interrupted |= Thread.interrupted();
                LockSupport.parkNanos(5_000_000);
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private Path log() {
        return folder.resolve("server.log");
    }

    private IllegalStateException failure(String complaint) {
        String text;
        try (var file = new RandomAccessFile(log().toFile(), "r")) {
            byte[] tail = new byte[(int) Math.min(file.length(), LOG_TAIL_BYTES)];
            file.seek(file.length() - tail.length);
            file.readFully(tail);
            text = new String(tail, StandardCharsets.UTF_8);
        } catch (IOException e) {
            text = e.toString();
        }
        return new IllegalStateException("The " + name + " server " + complaint + ". Its log ends:\n" + text);
    }
}
