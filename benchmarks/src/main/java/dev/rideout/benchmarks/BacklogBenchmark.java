package dev.rideout.benchmarks;

import dev.rideout.outbox.Relay;
import dev.rideout.outbox.Subscription;
import dev.rideout.outbox.Webhook;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.Locale;

/** How a drain's cost grows, in a small heap. A ratio of 1 means that each message costs as much as before. */
public final class BacklogBenchmark {
    private static final int MILLION = 1_000_000;
    private static final int MESSAGES = 100_000;
    private static final int KEYS = 1000;

    private BacklogBenchmark() {}

    public static void main(String[] arguments) throws Exception {
        System.out.printf(Locale.ROOT, "Heap: %d MB%n", Runtime.getRuntime().maxMemory() >> 20);
        try (Stage stage = new Stage()) {
            Contender relay = new RelayContender();
            new Comparison(Duration.ofSeconds(45), 5)
                    .print(
                            "10,000 keys / 1,000",
                            0,
                            () -> relay.drain(stage, MESSAGES, 10 * KEYS),
                            () -> relay.drain(stage, MESSAGES, KEYS));
            new Comparison(Duration.ZERO, 3)
                    .print(
                            "a backlog of 1,000,000 / 100,000",
                            0,
                            () -> relay.drain(stage, MILLION, KEYS),
                            () -> relay.drain(stage, MESSAGES, KEYS));
            besideADestinationThatIsDown(stage, relay);
        }
    }

    private static void besideADestinationThatIsDown(Stage stage, Contender relay) throws Exception {
        String row = "beside a dead destination with 1,000,000 / alone";
        if (!Comparison.wanted(row)) {
            return;
        }
        // A port that is bound and doesn't listen refuses every connection.
        try (Socket refusing = new Socket();
                Stage.Scene scene = stage.scene()) {
            refusing.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
            String url = "http://127.0.0.1:" + refusing.getLocalPort();
            scene.load(scene.name(), MILLION, KEYS);
            try (Relay filling = withDown(scene, url).start()) {
                scene.awaitRouted();
            }
            new Comparison(Duration.ZERO, 3)
                    .print(row, 0, () -> drain(scene, url), () -> relay.drain(stage, MESSAGES, KEYS));
            if (scene.outbox().status().of("down").messages() < MILLION) {
                throw new IllegalStateException("The destination that is down has lost its backlog");
            }
        }
    }

    private static Round drain(Stage.Scene scene, String url) throws Exception {
        scene.load(scene.name(), MESSAGES, KEYS);
        Acks acks = new Acks(MESSAGES);
        return acks.time(() ->
                withDown(scene, url).add(RelayContender.toKafka(scene, acks)).start());
    }

    private static Relay.Builder withDown(Stage.Scene scene, String url) {
        return Relay.builder(scene.outbox()).add(Subscription.of("down", Webhook.to(url)));
    }
}
