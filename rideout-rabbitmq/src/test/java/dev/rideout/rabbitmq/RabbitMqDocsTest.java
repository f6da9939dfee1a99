package dev.rideout.rabbitmq;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.outbox.Destination;
import dev.rideout.outbox.Message;
import dev.rideout.outbox.Outbox;
import dev.rideout.outbox.Relay;
import dev.rideout.outbox.Subscription;
import java.sql.Connection;
import org.h2.jdbcx.JdbcDataSource;
import org.junit.jupiter.api.Test;

class RabbitMqDocsTest {
    @Test
    void aRelayPublishesToAnExchange() throws Exception {
        String uri = Broker.SERVER.uri();
        String queue = Broker.newQueue();
        Broker.call(channel -> {
            channel.exchangeDeclare("shop", "topic", true);
            return channel.queueBind(queue, "shop", "orders");
        });
        JdbcDataSource database = new JdbcDataSource();
        database.setURL("jdbc:h2:mem:" + Broker.newName());
        try (Connection connection = database.getConnection()) {
            Outbox outbox = Outbox.open(database);

            // docs:begin rabbitmq
            Destination shop = RabbitMqDestination.of(uri, "shop");
            Relay relay = Relay.builder(outbox)
                    .add(Subscription.of("billing", shop).topics("orders"))
                    .start();
            // docs:end

            try (relay) {
                connection.setAutoCommit(false);
                String id = outbox.add(connection, Message.to("orders").payload("placed"));
                connection.commit();
                Sending.await(() -> Broker.call(channel -> channel.messageCount(queue)) > 0);
                assertThat(Broker.drainIds(queue)).containsOnly(id);
            }
        }
    }
}
