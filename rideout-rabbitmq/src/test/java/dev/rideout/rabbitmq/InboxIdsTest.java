package dev.rideout.rabbitmq;

import static dev.rideout.rabbitmq.Consuming.consumer;
import static dev.rideout.rabbitmq.Consuming.publish;
import static dev.rideout.rabbitmq.Sending.await;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.AMQP;
import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Destination;
import dev.rideout.outbox.Inbox;
import java.sql.Connection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.h2.jdbcx.JdbcDataSource;
import org.junit.jupiter.api.Test;

/** Which messages the inbox takes for one and the same. */
@SuppressWarnings("try")
class InboxIdsTest {
    private static List<String> effects(String queue, int messages) throws Exception {
        JdbcDataSource database = new JdbcDataSource();
        database.setURL("jdbc:h2:mem:" + Broker.newName());
        List<String> effects = new CopyOnWriteArrayList<>();
        AtomicInteger handled = new AtomicInteger();
        try (Connection connection = database.getConnection()) {
            connection.setAutoCommit(false);
            Inbox inbox = Inbox.open(database);
            try (var consumer = consumer(queue).prefetch(1).start(delivery -> {
                inbox.once(connection, "shipping", delivery.id(), () -> effects.add(delivery.text()));
                connection.commit();
                handled.incrementAndGet();
            })) {
                await(() -> handled.get() == messages);
            }
        }
        return effects;
    }

    private static AMQP.BasicProperties.Builder order42(Map<String, Object> headers) {
        return new AMQP.BasicProperties.Builder().messageId("42").headers(headers);
    }

    @Test
    void anotherProducersMessagesAreOneOnlyIfTheirContentIsToo() throws Exception {
        String queue = Broker.newQueue();
        publish(queue, order42(Map.of("traceparent", "1")), "created".getBytes(UTF_8));
        publish(queue, order42(Map.of()), "paid".getBytes(UTF_8));
        publish(queue, order42(Map.of("traceparent", "2")), "created".getBytes(UTF_8));
        publish(queue, order42(Map.of("instalment", 2)), "paid".getBytes(UTF_8));
        publish(queue, order42(Map.of()).type("Refund"), "paid".getBytes(UTF_8));

        assertThat(effects(queue, 5)).containsExactly("created", "paid", "paid", "paid");
    }

    @Test
    void theOutboxsDuplicatesAreDroppedWhateverIsAddedOnTheWay() throws Exception {
        String queue = Broker.newQueue();
        Delivery ours = Sending.message(queue, "k", "Placed", Map.of(), "placed".getBytes(UTF_8));
        try (Destination destination = Sending.started(RabbitMqDestination.of(Broker.SERVER.uri(), ""))) {
            assertThat(Sending.send(destination, List.of(ours, ours))).containsOnly(Sending.DELIVERED);
        }
        publish(
                queue,
                new Publication(ours).properties.builder().headers(Map.of("key", "k", "hop", 2)),
                ours.payload());

        assertThat(effects(queue, 3)).containsExactly("placed");
    }

    @Test
    void aServiceThatPassesOnTheOutboxsPropertiesIsAnotherProducer() throws Exception {
        String queue = Broker.newQueue();
        Delivery ours = Sending.message(queue, "k", "Placed", Map.of(), "placed".getBytes(UTF_8));
        for (String text : List.of("parcel 1", "parcel 2")) {
            publish(queue, new Publication(ours).properties.builder(), text.getBytes(UTF_8));
        }

        assertThat(effects(queue, 2)).containsExactly("parcel 1", "parcel 2");
    }
}
