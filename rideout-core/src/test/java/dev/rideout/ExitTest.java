package dev.rideout;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
import dev.rideout.spi.Gate;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A program that fails in an outage and exits at once. */
class ExitTest {
    private static final int FAILED = 7;

    private final List<String> posts = new CopyOnWriteArrayList<>();

    @TempDir
    Path folder;

    static final class Program {
        private Program() {}

        public static void main(String[] args) throws Exception {
            // Loading the HTTP client on a busy machine could use up the wait.
            AlertWebhook.to(URI.create(args[1] + "/warm"))
                    .on(new Event.Alert("warm", Instant.EPOCH, Event.Alert.Kind.RECOVERED, ""));
            Policy policy = Policy.of(Map.of("journal", args[0], "max-attempts", "1", "open-after-failures", "1"));
            Dependency remote = Dependency.of("remote", policy);
            remote.addListener(AlertWebhook.to(URI.create(args[1] + "/alerts")));
            try {
                remote.call(() -> {
                    throw new ConnectException();
                });
            } catch (ConnectException e) {
                System.exit(FAILED);
            }
        }
    }

    static final class Burst {
        static final int EVENTS = 300;

        private Burst() {}

        public static void main(String[] args) {
            Gate gate = Gate.builder("remote", Policy.of(Map.of("journal", args[0])))
                    .build();
            for (int i = 0; i < EVENTS; i++) {
                gate.shed();
            }
            System.exit(FAILED);
        }
    }

    @Test
    void itsAlertIsSentAgainToAReceiverThatStumbles() throws Exception {
        run(Program.class, exchange -> {
            posts.add(new String(exchange.getRequestBody().readAllBytes(), UTF_8));
            exchange.sendResponseHeaders(posts.size() == 1 ? 503 : 204, -1);
            exchange.close();
        });

        assertThat(posts).hasSize(2).allMatch(post -> post.contains("circuit-opened"));
    }

    @Test
    void itsJournalIsWrittenToTheEnd() throws Exception {
        run(Burst.class, exchange -> exchange.close());

        assertThat(Files.readAllLines(folder.resolve("journal"))).hasSize(1 + Burst.EVENTS);
    }

    @Test
    void aReceiverThatNeverAnswersDoesNotKeepItAlive() throws Exception {
        run(Program.class, exchange -> posts.add("unanswered"));

        // A second try would come after 10 s of silence.
        assertThat(posts).hasSize(1);
    }

    private void run(Class<?> main, HttpHandler alerts) throws IOException, InterruptedException {
        HttpServer receiver = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        receiver.createContext("/alerts", alerts);
        receiver.start();
        Path log = folder.resolve("log");
        Process program = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-cp",
                        System.getProperty("java.class.path"),
                        main.getName(),
                        folder.resolve("journal").toString(),
                        "http://127.0.0.1:" + receiver.getAddress().getPort())
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
        try {
            assertThat(program.waitFor(2, TimeUnit.MINUTES)).isTrue();
            assertThat(program.exitValue()).as(Files.readString(log)).isEqualTo(FAILED);
        } finally {
            program.destroyForcibly();
            receiver.stop(0);
        }
    }
}
