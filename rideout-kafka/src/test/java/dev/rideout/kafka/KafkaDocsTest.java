package dev.rideout.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.outbox.Message;
import dev.rideout.outbox.Outbox;
import dev.rideout.outbox.Relay;
import dev.rideout.outbox.Subscription;
import java.sql.Connection;
import java.util.Map;
import org.h2.jdbcx.JdbcDataSource;
import org.junit.jupiter.api.Test;

class KafkaDocsTest extends DestinationFixture {
    @Test
    void theExampleLogsInAndDelivers() throws Exception {
        String servers = Broker.SERVER.bootstrapServers();
        String login = Broker.login("app", "app-secret");
        String topic = topic();
        JdbcDataSource database = new JdbcDataSource();
        database.setURL("jdbc:h2:mem:kafka-docs");
        try (Connection connection = database.getConnection()) {
            Outbox outbox = Outbox.open(database);
            connection.setAutoCommit(false);
            String id = outbox.add(connection, Message.to(topic).key("key").payload("placed"));
            connection.commit();

            // docs:begin kafka
            KafkaDestination kafka = KafkaDestination.of(Map.ofEntries(
                    Map.entry("bootstrap.servers", servers),
                    Map.entry("security.protocol", "SASL_PLAINTEXT"),
                    Map.entry("sasl.mechanism", "PLAIN"),
                    Map.entry("sasl.jaas.config", login)));
            Subscription events = Subscription.of("events", kafka);
            Relay relay = Relay.builder(outbox).add(events).start();
            // docs:end

            try (relay) {
                await().untilAsserted(() -> assertThat(idsIn(topic)).contains(id));
            }
        }
    }
}
