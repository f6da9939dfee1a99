package dev.rideout.compatibility.boot3;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rideout.kafka.KafkaDeadLetters;
import dev.rideout.kafka.KafkaDestination;
import dev.rideout.kafka.RetryingKafkaConsumer;
import dev.rideout.outbox.DeadLetter;
import dev.rideout.outbox.Destination;
import dev.rideout.outbox.Message;
import dev.rideout.outbox.Outbox;
import dev.rideout.outbox.PermanentFailureException;
import dev.rideout.outbox.Relay;
import dev.rideout.outbox.Subscription;
import dev.rideout.rabbitmq.RabbitMqDestination;
import dev.rideout.testkit.KafkaServer;
import java.sql.Connection;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.h2.jdbcx.JdbcDataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;

/** The brokers' modules are compiled against newer clients than Boot 3.5 brings. */
class OlderBrokerClientsTest {
    private static final KafkaServer BROKER = KafkaServer.launch();

    private final Map<String, String> settings = Map.of("bootstrap.servers", BROKER.bootstrapServers());
    private final ConditionFactory await = Awaitility.await().atMost(Duration.ofMinutes(2));

    @AfterAll
    static void stop() {
        BROKER.close();
    }

    @Test
    void messagesGoThroughKafkaToAHandlerOrItsDeadLetters() throws Exception {
        JdbcDataSource database = new JdbcDataSource();
        database.setURL("jdbc:h2:mem:older-kafka");
        try (Admin admin = Admin.create(Map.copyOf(settings));
                Connection connection = database.getConnection()) {
            admin.createTopics(List.of(new NewTopic("orders", 1, (short) 1)))
                    .all()
                    .get();
            Outbox outbox = Outbox.open(database);
            connection.setAutoCommit(false);
            String bad = outbox.add(connection, Message.to("orders").key("a").payload("bad"));
            outbox.add(connection, Message.to("orders").key("a").payload("good"));
            connection.commit();

            List<String> handled = new CopyOnWriteArrayList<>();
            try (Relay relay = Relay.builder(outbox)
                            .add(Subscription.of("events", KafkaDestination.of(settings)))
                            .start();
                    RetryingKafkaConsumer consumer = RetryingKafkaConsumer.builder(settings, "shipping")
                            .topics("orders")
                            .start(delivery -> {
                                if (delivery.text().equals("bad")) {
                                    throw new PermanentFailureException("No such article");
                                }
                                handled.add(delivery.text());
                            })) {
                await.untilAsserted(() -> assertThat(handled).containsOnly("good"));
            }

            await.untilAsserted(() -> assertThat(admin.describeConsumerGroups(List.of("shipping"))
                            .all()
                            .get()
                            .get("shipping")
                            .members())
                    .as("members after close")
                    .isEmpty());
            try (KafkaDeadLetters letters = KafkaDeadLetters.of(settings, "shipping")) {
                assertThat(letters.list(10)).extracting(DeadLetter::id).containsOnly(bad);
            }
        }
    }

    @Test
    void aRecordOverTheTopicsLimitIsParkedThoughTheClientCannotSplitItsBatch() throws Exception {
        JdbcDataSource database = new JdbcDataSource();
        database.setURL("jdbc:h2:mem:older-kafka-limit");
        try (Admin admin = Admin.create(Map.copyOf(settings));
                Connection connection = database.getConnection()) {
            NewTopic topic = new NewTopic("small", 1, (short) 1).configs(Map.of("max.message.bytes", "2000"));
            admin.createTopics(List.of(topic)).all().get();
            Outbox outbox = Outbox.open(database);
            connection.setAutoCommit(false);
            outbox.add(connection, Message.to("small").key("a").payload("before"));
            String large = outbox.add(connection, Message.to("small").key("b").payload("x".repeat(3000)));
            outbox.add(connection, Message.to("small").key("c").payload("after"));
            connection.commit();

            // The wait puts all three in one batch, at every attempt.
            Destination kafka = KafkaDestination.of(Map.of(
                    "bootstrap.servers", BROKER.bootstrapServers(), "linger.ms", 500, "delivery.timeout.ms", 3000));
            List<String> handled = new CopyOnWriteArrayList<>();
            try (Relay relay = Relay.builder(outbox)
                            .add(Subscription.of("events", kafka))
                            .start();
                    RetryingKafkaConsumer consumer = RetryingKafkaConsumer.builder(settings, "audit")
                            .topics("small")
                            .start(delivery -> handled.add(delivery.text()))) {
                await.untilAsserted(() -> {
                    assertThat(handled).containsOnly("before", "after");
                    assertThat(outbox.deadLetters().list(10))
                            .extracting(DeadLetter::id)
                            .containsExactly(large);
                });
            }
        }
    }

    @Test
    void aSettingThatWouldSilentlyEndIdempotenceIsRefused() {
        Map<String, String> tooMany =
                Map.of("bootstrap.servers", BROKER.bootstrapServers(), "max.in.flight.requests.per.connection", "6");
        assertThatThrownBy(() -> KafkaDestination.of(tooMany)).hasMessageContaining("must be at most 5");
    }

    @Test
    void aRabbitMqDestinationIsMadeByAClientWithoutNetty() {
        try (Destination destination = RabbitMqDestination.of("amqp://127.0.0.1:1", "shop")) {
            assertThat(destination.concurrency()).isPositive();
        }
    }
}
