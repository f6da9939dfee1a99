package dev.rideout.testkit;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;

/**
 * The child JVM of a {@link KafkaServer}. It formats and serves in one JVM, which saves loading Kafka twice. The end of
 * its input halts it, so it can't outlive even a parent that was killed.
 */
final class KafkaMain {
    static final String SERVER_CLASS = "kafka.server.KafkaRaftServer";
    static final String SETTINGS = "server.properties";
    static final String DATA = "data";

    /** A file says that the broker serves, since its log depends on the logging library of the user's class path. */
    static final String READY = "ready";

    private static final String CLUSTER_ID = "cmlkZW91dC10ZXN0a2l0IQ";

    private KafkaMain() {}

    public static void main(String[] arguments) {
        CountDownLatch stop = new CountDownLatch(1);
        new Thread(() -> watchParent(stop), "rideout-parent-watch").start();
        try {
            if (!Files.exists(Path.of(DATA))) {
                format();
            }
            Object server = create();
            server.getClass().getMethod("startup").invoke(server);
            Files.createFile(Path.of(READY));
            stop.await();
            server.getClass().getMethod("shutdown").invoke(server);
        } catch (ReflectiveOperationException | IOException | InterruptedException | RuntimeException | Error e) {
            // No stack traces: only the end of the log is shown.
            for (Throwable cause = e; cause != null; cause = cause.getCause()) {
                System.err.println(cause);
            }
            Runtime.getRuntime().halt(1);
        }
        Runtime.getRuntime().halt(0);
    }

    /** Any byte asks for a clean stop. */
    private static void watchParent(CountDownLatch stop) {
        try {
            if (System.in.read() >= 0) {
                stop.countDown();
                System.in.transferTo(OutputStream.nullOutputStream());
            }
        } catch (IOException e) {
            System.err.println(e);
        }
        Runtime.getRuntime().halt(1);
    }

    private static void format() throws ReflectiveOperationException {
        String[] words = {"format", "-t", CLUSTER_ID, "-c", SETTINGS};
        Object status = Class.forName("kafka.tools.StorageTool")
                .getMethod("execute", String[].class, PrintStream.class)
                .invoke(null, words, System.out);
        if (!status.equals(0)) {
            throw new IllegalStateException("Formatting ended with status " + status);
        }
    }

    private static Object create() throws ReflectiveOperationException, IOException {
        Properties settings = new Properties();
        try (InputStream file = Files.newInputStream(Path.of(SETTINGS))) {
            settings.load(file);
        }
        Class<?> config = Class.forName("kafka.server.KafkaConfig");
        Class<?> time = Class.forName("org.apache.kafka.common.utils.Time");
        return Class.forName(SERVER_CLASS)
                .getConstructor(config, time)
                .newInstance(
                        config.getMethod("fromProps", Properties.class, boolean.class)
                                .invoke(null, settings, false),
                        time.getField("SYSTEM").get(null));
    }
}
