package dev.rideout.http.outage;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;

/** An HTTP server in a child JVM that echoes each order, and journals it first. */
final class Backend implements AutoCloseable {
    /** A request that reached a backend. The key is empty if it had none. */
    record Arrival(String id, String key, boolean held) {}

    private final Path journal;
    private final Path hold;
    private final Process process;
    private int port;

    /** Returns before the server listens, so that several can start at once. */
    Backend(String name, Path folder) throws IOException, URISyntaxException {
        journal = Files.createFile(folder.resolve(name + ".journal"));
        hold = folder.resolve(name + ".hold");
        Path classes = Path.of(BackendMain.class
                .getProtectionDomain()
                .getCodeSource()
                .getLocation()
                .toURI());
        process = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-Xmx64m",
                        "-XX:+UseSerialGC",
                        "-XX:TieredStopAtLevel=1",
                        "-XX:-UsePerfData",
                        "-Dsun.net.httpserver.nodelay=true",
                        "-cp",
                        classes.toString(),
                        BackendMain.class.getName(),
                        name,
                        journal.toString(),
                        hold.toString())
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
    }

    int port() throws IOException {
        if (port == 0) {
            port = Integer.parseInt(process.inputReader(UTF_8).readLine());
        }
        return port;
    }

    /** Takes requests and keeps their replies back, so that a fault is sure to find some under way. */
    void hold() throws IOException {
        Path next = Files.writeString(
                hold.resolveSibling(hold.getFileName() + ".next"),
                UUID.randomUUID().toString());
        Files.move(next, hold);
    }

    void release() throws IOException {
        Files.delete(hold);
    }

    boolean isAlive() {
        return process.isAlive();
    }

    void freeze() throws IOException, InterruptedException {
        signal("STOP");
    }

    void thaw() throws IOException, InterruptedException {
        signal("CONT");
    }

    void kill() {
        process.destroyForcibly().onExit().join();
    }

    List<Arrival> arrivals() throws IOException {
        String text = Files.readString(journal);
        return text.substring(0, text.lastIndexOf('\n') + 1)
                .lines()
                .map(line -> line.split("\t", -1))
                .map(fields -> new Arrival(fields[0], fields[1], Boolean.parseBoolean(fields[2])))
                .toList();
    }

    private void signal(String name) throws IOException, InterruptedException {
        Process kill =
                new ProcessBuilder("sh", "-c", "kill -s \"$0\" \"$1\"", name, Long.toString(process.pid())).start();
        assertThat(kill.waitFor()).as("exit status of kill -s %s", name).isZero();
    }

    @Override
    public void close() {
        kill();
    }
}
