package dev.rideout.compatibility;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.connect.cli.ConnectStandalone;

/** Standalone Kafka Connect in a child JVM. The end of its input halts it, so it can't outlive even a killed parent. */
final class ConnectWorker implements AutoCloseable {
    private final Process process;
    private final Path log;

    ConnectWorker(Path folder, String brokers, Properties connector) throws IOException {
        Properties worker = new Properties();
        worker.putAll(Map.of(
                "bootstrap.servers",
                brokers,
                "listeners",
                "http://127.0.0.1:0",
                "plugin.discovery",
                "service_load",
                "key.converter",
                "org.apache.kafka.connect.json.JsonConverter",
                "value.converter",
                "org.apache.kafka.connect.json.JsonConverter",
                "offset.storage.file.filename",
                folder.resolve("offsets").toString(),
                "offset.flush.timeout.ms",
                "1000",
                "offset.flush.interval.ms",
                "200"));
        log = folder.resolve("connect.log");
        process = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-Xms128m",
                        "-Xmx384m",
                        "-XX:+UseSerialGC",
                        "-XX:TieredStopAtLevel=1",
                        "-XX:-UsePerfData",
                        "-XX:+UnlockDiagnosticVMOptions",
                        "-XX:-BytecodeVerificationRemote",
                        "-cp",
                        System.getProperty("java.class.path"),
                        ConnectWorker.class.getName(),
                        store(worker, folder.resolve("worker.properties")),
                        store(connector, folder.resolve("connector.properties")))
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
    }

    public static void main(String[] files) {
        Thread watch = new Thread(ConnectWorker::haltWithParent, "parent-watch");
        watch.setDaemon(true);
        watch.start();
        ConnectStandalone.main(files);
    }

    private static void haltWithParent() {
        try {
            System.in.transferTo(OutputStream.nullOutputStream());
        } catch (IOException e) {
            System.err.println(e);
        }
        Runtime.getRuntime().halt(1);
    }

    private static String store(Properties settings, Path file) throws IOException {
        try (OutputStream out = Files.newOutputStream(file)) {
            settings.store(out, null);
        }
        return file.toString();
    }

    boolean isRunning() {
        return process.isAlive();
    }

    String log() throws IOException {
        return new String(Files.readAllBytes(log), UTF_8);
    }

    @Override
    public void close() throws IOException {
        process.destroyForcibly().onExit().join();
        System.out.println(log());
    }
}
