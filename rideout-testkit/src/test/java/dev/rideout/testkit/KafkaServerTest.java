package dev.rideout.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.jar.Attributes;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class KafkaServerTest {
    private static final ProducerRecord<String, String> RECORD = new ProducerRecord<>("orders", "key", "value");

    /** Launches a broker, and never closes it. */
    static final class Forgetful {
        private Forgetful() {}

        public static void main(String[] arguments) throws IOException {
            KafkaServer.launch();
            System.out.println("launched");
            System.in.readAllBytes();
        }
    }

    @Test
    void keepsItsRecordsThroughAFreezeAKillAndAStop() throws Exception {
        try (KafkaServer broker = KafkaServer.launch(Map.of("num.partitions", "2"))) {
            try (var producer = producer(broker)) {
                assertThat(producer.send(RECORD).get().offset()).isZero();
                assertThat(producer.partitionsFor("orders")).hasSize(2);

                broker.freeze();
                Future<RecordMetadata> waiting = producer.send(RECORD);
                assertThatThrownBy(() -> waiting.get(300, TimeUnit.MILLISECONDS))
                        .isInstanceOf(TimeoutException.class);
                broker.thaw();
                assertThat(waiting.get().offset()).isEqualTo(1);
            }

            broker.kill();
            assertThat(broker.isRunning()).isFalse();
            broker.start();
            try (var producer = producer(broker)) {
                assertThat(producer.send(RECORD).get().offset()).isEqualTo(2);
            }

            broker.freeze();
            broker.stop();
            assertThat(broker.isRunning()).isFalse();
        }
    }

    @Test
    void startsFromAManifestOnlyJarAndEndsWithAJvmThatIsKilled(@TempDir Path temp) throws Exception {
        Manifest manifest = new Manifest();
        manifest.getMainAttributes().put(Attributes.Name.MANIFEST_VERSION, "1.0");
        manifest.getMainAttributes().put(Attributes.Name.MAIN_CLASS, Forgetful.class.getName());
        String entries = Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                .map(entry -> Path.of(entry).toUri().toString())
                .collect(Collectors.joining(" "));
        manifest.getMainAttributes().put(Attributes.Name.CLASS_PATH, entries);
        new JarOutputStream(Files.newOutputStream(temp.resolve("boot.jar")), manifest).close();
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        Process jvm = new ProcessBuilder(java, "-Djava.io.tmpdir=" + temp, "-jar", "boot.jar")
                .directory(temp.toFile())
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        try {
            assertThat(jvm.inputReader(StandardCharsets.UTF_8).readLine()).isEqualTo("launched");
            List<ProcessHandle> brokers = jvm.descendants().toList();
            assertThat(brokers).hasSize(1);

            jvm.toHandle().destroyForcibly();

            ProcessHandle broker = brokers.get(0);
            await().atMost(Duration.ofMinutes(1)).until(() -> Processes.isGone(broker));
        } finally {
            jvm.destroy();
        }
    }

    @Test
    void aBrokerThatCannotStartSaysWhy() {
        assertThatThrownBy(() -> KafkaServer.launch(Map.of("num.partitions", "many")))
                .hasMessageContaining("num.partitions");
        assertThatThrownBy(() -> KafkaServer.launch(Map.of("listeners", "CLIENT://127.0.0.1:0")))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("listeners");
    }

    @Test
    void aMissingJarIsNamed() throws Exception {
        URL[] testkit = {KafkaServer.class.getProtectionDomain().getCodeSource().getLocation()};
        try (var alone = new URLClassLoader(testkit, ClassLoader.getPlatformClassLoader())) {
            var launch = alone.loadClass(KafkaServer.class.getName()).getMethod("launch");

            assertThatThrownBy(() -> launch.invoke(null)).cause().hasMessageContaining("org.apache.kafka:kafka_2.13");
        }
    }

    private static KafkaProducer<String, String> producer(KafkaServer broker) {
        return new KafkaProducer<>(
                Map.of("bootstrap.servers", broker.bootstrapServers()), new StringSerializer(), new StringSerializer());
    }
}
