package dev.rideout.testkit;

import dev.rideout.testkit.child.Jvm;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Properties;

/**
 * A private Kafka broker, which is its own controller, in a child JVM. It needs {@code org.apache.kafka:kafka_2.13} on
 * the class path, and nothing installed.
 *
 * <pre>{@code
 * try (KafkaServer broker = KafkaServer.launch(Map.of("num.partitions", "4"));
 *         Admin admin = Admin.create(Map.of("bootstrap.servers", broker.bootstrapServers()))) {
 *     broker.kill();
 *     broker.start();
 * }
 * }</pre>
 */
public final class KafkaServer extends Sandboxed {
    private static final Map<String, String> DEFAULTS = Map.ofEntries(
            Map.entry("process.roles", "broker,controller"),
            Map.entry("node.id", "1"),
            Map.entry("controller.listener.names", "CONTROLLER"),
            Map.entry("inter.broker.listener.name", "CLIENT"),
            Map.entry("listener.security.protocol.map", "CLIENT:PLAINTEXT,CONTROLLER:PLAINTEXT"),
            Map.entry("offsets.topic.replication.factor", "1"),
            Map.entry("offsets.topic.num.partitions", "1"),
            Map.entry("transaction.state.log.replication.factor", "1"),
            Map.entry("transaction.state.log.min.isr", "1"),
            Map.entry("transaction.state.log.num.partitions", "1"),
            Map.entry("share.coordinator.state.topic.replication.factor", "1"),
            Map.entry("share.coordinator.state.topic.min.isr", "1"),
            Map.entry("share.coordinator.state.topic.num.partitions", "1"),
            Map.entry("group.initial.rebalance.delay.ms", "0"),
            // A broker that was killed may register again only when its old session has run out.
            Map.entry("broker.session.timeout.ms", "2000"),
            Map.entry("broker.heartbeat.interval.ms", "200"),
            Map.entry("num.network.threads", "2"),
            Map.entry("num.io.threads", "2"),
            Map.entry("background.threads", "2"),
            // The default is 128 MB of heap.
            Map.entry("log.cleaner.dedupe.buffer.size", "2097152"));

    private String controller = "";

    private KafkaServer() {
        super("kafka");
    }

    /** Creates and starts a broker. */
    public static KafkaServer launch() {
        return launch(Map.of());
    }

    /**
     * Creates and starts a broker with further settings, named as in {@code server.properties}. Its listeners are
     * {@code CLIENT} and {@code CONTROLLER}.
     *
     * @throws IllegalArgumentException if a setting would move the broker's ports or its data
     */
    public static KafkaServer launch(Map<String, String> settings) {
        try {
            Class.forName(KafkaMain.SERVER_CLASS, false, KafkaServer.class.getClassLoader());
        } catch (ClassNotFoundException e) {
            throw new IllegalStateException(
                    "A private Kafka broker needs org.apache.kafka:kafka_2.13 on the class path", e);
        }
        KafkaServer server = new KafkaServer();
        server.sandbox.setUp(() -> {
            server.configure(settings);
            server.start();
        });
        return server;
    }

    /** Creates and starts a further broker of this one's cluster, with a {@code node.id} above 1. Close it first. */
    public KafkaServer launchBroker(int id) {
        KafkaServer broker = new KafkaServer();
        broker.controller = controller;
        broker.sandbox.setUp(() -> {
            broker.configure(Map.of("process.roles", "broker", "node.id", Integer.toString(id)));
            broker.start();
        });
        return broker;
    }

    private void configure(Map<String, String> settings) throws IOException {
        String listeners = "CLIENT://" + bootstrapServers();
        if (controller.isEmpty()) {
            controller = DatabaseServer.HOST + ":" + sandbox.furtherPort();
            listeners += ",CONTROLLER://" + controller;
        }
        Map<String, String> places = Map.of(
                "listeners",
                listeners,
                "controller.quorum.voters",
                "1@" + controller,
                "log.dirs",
                sandbox.folder().resolve(KafkaMain.DATA).toString());
        for (String key : places.keySet()) {
            if (settings.containsKey(key)) {
                throw new IllegalArgumentException("A private Kafka broker chooses its own " + key);
            }
        }
        Properties all = new Properties();
        all.putAll(DEFAULTS);
        all.putAll(settings);
        all.putAll(places);
        try (OutputStream file = Files.newOutputStream(sandbox.folder().resolve(KafkaMain.SETTINGS))) {
            all.store(file, null);
        }
    }

    /** The value for a client's {@code bootstrap.servers}. */
    public String bootstrapServers() {
        return DatabaseServer.HOST + ":" + port();
    }

    @Override
    public void start() {
        ProcessBuilder command = sandbox.command(Jvm.command(
                List.of(
                        "-Xms128m",
                        "-Xmx384m",
                        "-XX:+UnlockDiagnosticVMOptions",
                        "-XX:-BytecodeVerificationRemote",
                        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"),
                KafkaMain.class));
        sandbox.exclusively(() -> {
            Path ready = sandbox.folder().resolve(KafkaMain.READY);
            Files.deleteIfExists(ready);
            sandbox.spawn(command);
            sandbox.awaitReady(() -> Files.exists(ready));
        });
    }

    /** Suspends the broker with SIGSTOP: connections stay open, new ones are accepted, and nothing is answered. */
    public void freeze() {
        sandbox.signal("STOP");
    }

    /** Lets a frozen broker go on. It then handles what it was sent in the meantime. */
    public void thaw() {
        sandbox.signal("CONT");
    }

    @Override
    public void stop() {
        sandbox.exclusively(() -> {
            thaw();
            OutputStream input = sandbox.process().getOutputStream();
            input.write('\n');
            input.flush();
            sandbox.awaitExit();
        });
    }
}
