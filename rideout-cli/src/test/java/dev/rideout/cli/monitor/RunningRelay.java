package dev.rideout.cli.monitor;

import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.rideout.cli.Main;
import dev.rideout.cli.Run;
import dev.rideout.testkit.child.Jvm;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** {@code rideout relay} in a process of its own, seen through its port. */
final class RunningRelay implements AutoCloseable {
    private static final Pattern PORT = Pattern.compile(":(\\d+)/metrics");

    final int port;

    private final Process process;
    private final Path log;
    private final Map<String, String> environment;

    record Answer(int status, String body) {
        JsonNode json() throws IOException {
            return new ObjectMapper().readTree(body);
        }
    }

    RunningRelay(Path file, Map<String, String> environment) throws IOException {
        this.environment = environment;
        log = file.resolveSibling("relay.log");
        var command = new ProcessBuilder(Jvm.command(List.of(), Main.class, "relay", file.toString()));
        command.environment().putAll(environment);
        process = command.redirectErrorStream(true).redirectOutput(log.toFile()).start();
        try {
            eventually(() -> !process.isAlive() || PORT.matcher(log()).find());
            port = portIn(log());
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    static int portIn(String log) {
        Matcher found = PORT.matcher(log);
        if (!found.find()) {
            throw new IllegalStateException("No port in: " + log);
        }
        return Integer.parseInt(found.group(1));
    }

    static void eventually(Callable<Boolean> condition) {
        await().pollInterval(Duration.ofMillis(50))
                .atMost(Duration.ofMinutes(2))
                .until(condition);
    }

    /** By hand, since the JDK's clients won't send a Host or an Origin of the caller's choice. */
    static Answer request(int port, String line, String body, String... headers) throws IOException {
        try (var socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
            socket.setSoTimeout(60_000);
            String request = line + " HTTP/1.1\r\n" + String.join("\r\n", headers)
                    + "\r\nConnection: close\r\nContent-Length: " + body.length() + "\r\n\r\n" + body;
            socket.getOutputStream().write(request.getBytes(StandardCharsets.UTF_8));
            String answer = new String(socket.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
            return new Answer(Integer.parseInt(answer.substring(9, 12)), answer.split("\r\n\r\n", 2)[1]);
        }
    }

    static Run circuit(int port, Map<String, String> environment, String... args) {
        return Run.with(
                environment,
                prompt -> Optional.empty(),
                Stream.of(Stream.of("circuit"), Stream.of(args), Stream.of("--port", String.valueOf(port)))
                        .flatMap(part -> part)
                        .toArray(String[]::new));
    }

    Run circuit(String... args) {
        return circuit(port, environment, args);
    }

    Answer get(String path) throws IOException {
        return request(port, "GET " + path, "", "Host: 127.0.0.1:" + port);
    }

    String status() throws IOException {
        return get("/health").json().path("status").asText();
    }

    /** The sum of the meter's series whose line holds all these. */
    double sum(String meter, String... labels) throws IOException {
        return get("/metrics")
                .body()
                .lines()
                .filter(line ->
                        line.startsWith(meter + "{") && Stream.of(labels).allMatch(line::contains))
                .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' '))))
                .sum();
    }

    String log() throws IOException {
        return Files.readString(log);
    }

    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }
}
