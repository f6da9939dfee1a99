package dev.rideout.benchmarks;

import dev.rideout.outbox.Relay;
import dev.rideout.outbox.Subscription;
import dev.rideout.outbox.Webhook;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** A million messages in a small heap, and what a destination that is down with a million waiting costs another. */
public final class BacklogBenchmark {
    private static final int MILLION = 1_000_000;
    private static final int MESSAGES = 100_000;
    private static final int KEYS = 1000;
    private static final int ROUNDS = 3;

    private BacklogBenchmark() {}

    public static void main(String[] arguments) throws Exception {
        System.out.printf(Locale.ROOT, "Heap: %d MB%n", Runtime.getRuntime().maxMemory() >> 20);
        // A port that is bound and doesn't listen refuses every connection.
        try (Stage stage = new Stage();
                Socket refusing = new Socket();
                Stage.Scene alone = stage.scene();
                Stage.Scene beside = stage.scene()) {
            refusing.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
            String down = "http://127.0.0.1:" + refusing.getLocalPort();

            System.out.printf(Locale.ROOT, "A backlog of a million: %,.0f a second%n", drain(alone, MILLION, null));
            double filling = drain(beside, MILLION, down);
            System.out.printf(Locale.ROOT, "The same, while a destination that is down gets a copy: %,.0f%n", filling);

            Samples ratios = new Samples();
            for (int round = 0; round < ROUNDS; round++) {
                ratios.add(drain(beside, MESSAGES, down) / drain(alone, MESSAGES, null));
            }
            System.out.printf(
                    Locale.ROOT,
                    "Rate beside a destination with %,d waiting, as a share of the rate alone: %s%n",
                    beside.outbox().status().of("down").messages(),
                    ratios.spread("%.2f"));
        }
    }

    private static double drain(Stage.Scene scene, int messages, @Nullable String down) throws Exception {
        scene.load(scene.name(), messages, KEYS);
        Acks acks = new Acks(messages);
        Relay.Builder builder = Relay.builder(scene.outbox()).add(RelayContender.toKafka(scene, acks));
        if (down != null) {
            builder.add(Subscription.of("down", Webhook.to(down)));
        }
        try (Relay relay = builder.start()) {
            return acks.awaitRate();
        }
    }
}
