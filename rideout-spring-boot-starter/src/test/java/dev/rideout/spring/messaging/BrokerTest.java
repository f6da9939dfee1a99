package dev.rideout.spring.messaging;

import static dev.rideout.spring.messaging.Apps.await;
import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.ConnectionFactory;
import dev.rideout.outbox.Delivery;
import dev.rideout.spring.Inbox;
import dev.rideout.spring.KafkaHandler;
import dev.rideout.spring.Outbox;
import dev.rideout.spring.RabbitMqHandler;
import dev.rideout.spring.RetryTransaction;
import dev.rideout.testkit.KafkaServer;
import dev.rideout.testkit.PostgresServer;
import dev.rideout.testkit.RabbitMqServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionTemplate;

/** The whole way from a transaction to a consumer's, through brokers that want TLS and a login. */
@Tag("once")
class BrokerTest {
    private static final String PLAIN = "org.apache.kafka.common.security.plain.PlainLoginModule";

    @TempDir
    Path folder;

    record OrderPlaced(long orderId) {}

    static class Shipping {
        private final JdbcTemplate jdbc;
        private final Inbox inbox;
        private final Hold hold;

        Shipping(JdbcTemplate jdbc, Inbox inbox, Hold hold) {
            this.jdbc = jdbc;
            this.inbox = inbox;
            this.hold = hold;
        }

        // docs:begin spring-consumers
        @KafkaHandler(topics = "orders", group = "shipping")
        @RetryTransaction
        @Transactional
        public void ship(OrderPlaced event, Delivery delivery) {
            inbox.once("shipping", delivery.id(), () -> save("shipment", event));
        }

        @RabbitMqHandler(queue = "orders")
        @RetryTransaction
        @Transactional
        public void bill(OrderPlaced event, Delivery delivery) {
            inbox.once("billing", delivery.id(), () -> save("invoice", event));
        }
        // docs:end

        private void save(String kind, OrderPlaced event) {
            jdbc.update("INSERT INTO effect (kind, order_id) VALUES (?, ?)", kind, event.orderId());
            if (event.orderId() == 10) {
                hold.untilTheBrokersAreDead();
            }
        }
    }

    /** Keeps a message from being acknowledged before the crash, so that it must come again. */
    static class Hold {
        final CountDownLatch reached = new CountDownLatch(2);
        final CompletableFuture<Boolean> dead = new CompletableFuture<>();

        void untilTheBrokersAreDead() {
            reached.countDown();
            dead.orTimeout(2, TimeUnit.MINUTES).join();
        }
    }

    @EnableAutoConfiguration
    static class App {}

    @Test
    void everyOrderHasItsEffectOnceThoughBothBrokersAreKilled() throws Exception {
        makeCertificate();
        int tlsPort = freePort();
        try (PostgresServer database = PostgresServer.launch();
                KafkaServer kafka = launchKafka();
                RabbitMqServer rabbit = RabbitMqServer.launch(Map.of(
                        "listeners.ssl.default",
                        "127.0.0.1:" + tlsPort,
                        "ssl_options.cacertfile",
                        folder.resolve("broker.crt").toString(),
                        "ssl_options.certfile",
                        folder.resolve("broker.crt").toString(),
                        "ssl_options.keyfile",
                        folder.resolve("broker.key").toString()))) {
            ConnectionFactory direct = new ConnectionFactory();
            direct.setUri(rabbit.uri());
            try (var connection = direct.newConnection()) {
                connection.createChannel().queueDeclare("orders", true, false, false, null);
            }
            try (var context = Apps.start(
                    List.of(App.class, Shipping.class, Hold.class),
                    Apps.on(database, PostgresServer.DATABASE),
                    Apps.NO_JPA,
                    "rideout.relay.destinations.events.kind=kafka",
                    "rideout.relay.destinations.billing.kind=rabbitmq",
                    "rideout.relay.destinations.billing.topics[0]=orders",
                    "spring.ssl.bundle.pem.broker.truststore.certificate="
                            + folder.resolve("broker.crt").toUri(),
                    "spring.kafka.bootstrap-servers=" + kafka.bootstrapServers(),
                    "spring.kafka.security.protocol=SASL_SSL",
                    "spring.kafka.ssl.bundle=broker",
                    "spring.kafka.properties.sasl.mechanism=PLAIN",
                    "spring.kafka.jaas.enabled=true",
                    "spring.kafka.jaas.login-module=" + PLAIN,
                    "spring.kafka.jaas.options.username=app",
                    "spring.kafka.jaas.options.password=a\"b; c",
                    "spring.kafka.producer.acks=0",
                    "spring.kafka.consumer.enable-auto-commit=true",
                    "spring.kafka.consumer.properties.allow.auto.create.topics=true",
                    "spring.rabbitmq.addresses=" + rabbit.uri(tlsPort).replace("amqp:", "amqps:"),
                    "spring.rabbitmq.ssl.trust-store="
                            + folder.resolve("trust.p12").toUri(),
                    "spring.rabbitmq.ssl.trust-store-password=secret")) {
                JdbcTemplate jdbc = context.getBean(JdbcTemplate.class);
                jdbc.execute("CREATE TABLE effect (seq serial, kind text, order_id bigint)");
                Hold hold = context.getBean(Hold.class);
                place(context, 0, 20);

                assertThat(hold.reached.await(90, TimeUnit.SECONDS)).isTrue();
                kafka.kill();
                rabbit.kill();
                assertThat(List.of(kafka.isRunning(), rabbit.isRunning())).containsOnly(false);
                hold.dead.complete(true);
                place(context, 20, 40);
                CompletableFuture<Void> rabbitIsBack = CompletableFuture.runAsync(rabbit::start);
                kafka.start();
                rabbitIsBack.join();

                for (String kind : List.of("shipment", "invoice")) {
                    String effects = "SELECT order_id FROM effect WHERE kind = ? ORDER BY seq";
                    await(() -> jdbc.queryForList(effects, Long.class, kind).contains(39L));
                    assertThat(jdbc.queryForList(effects, Long.class, kind))
                            .isEqualTo(LongStream.range(0, 40).boxed().toList());
                }
            }
        }
    }

    private static void place(ApplicationContext context, long from, long to) {
        Outbox outbox = context.getBean(Outbox.class);
        context.getBean(TransactionTemplate.class)
                .executeWithoutResult(status ->
                        LongStream.range(from, to).forEach(id -> outbox.add("orders", "c-1", new OrderPlaced(id))));
    }

    private KafkaServer launchKafka() {
        return KafkaServer.launch(Map.of(
                "listener.security.protocol.map", "CLIENT:SASL_SSL,CONTROLLER:PLAINTEXT",
                "sasl.enabled.mechanisms", "PLAIN",
                "sasl.mechanism.inter.broker.protocol", "PLAIN",
                "listener.name.client.plain.sasl.jaas.config",
                        PLAIN + " required username=admin password=admin user_admin=admin user_app=\"a\\\"b; c\";",
                "ssl.keystore.type", "PEM",
                "ssl.keystore.location", folder.resolve("broker.pem").toString(),
                "ssl.truststore.type", "PEM",
                "ssl.truststore.location", folder.resolve("broker.crt").toString()));
    }

    private void makeCertificate() throws Exception {
        String request = "openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
                + " -subj /CN=broker -addext subjectAltName=IP:127.0.0.1 -out broker.crt -keyout broker.key";
        Process openssl = new ProcessBuilder(request.split(" ", -1))
                .directory(folder.toFile())
                .start();
        assertThat(openssl.waitFor()).isZero();
        Path certificate = folder.resolve("broker.crt");
        Files.writeString(
                folder.resolve("broker.pem"),
                Files.readString(folder.resolve("broker.key")) + Files.readString(certificate));
        KeyStore trust = KeyStore.getInstance("PKCS12");
        trust.load(null, null);
        try (var in = Files.newInputStream(certificate);
                var out = Files.newOutputStream(folder.resolve("trust.p12"))) {
            trust.setCertificateEntry(
                    "broker", CertificateFactory.getInstance("X.509").generateCertificate(in));
            trust.store(out, "secret".toCharArray());
        }
        // Under root, a broker runs as another user.
        for (String name : List.of(".", "broker.key", "broker.crt", "broker.pem")) {
            Files.setPosixFilePermissions(folder.resolve(name), PosixFilePermissions.fromString("rwxr-xr-x"));
        }
    }

    private static int freePort() throws IOException {
        try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        }
    }
}
