package dev.rideout.outbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.security.GeneralSecurityException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import org.h2.jdbcx.JdbcDataSource;
import org.junit.jupiter.api.Test;

class WebhookExampleTest {
    // docs:begin webhook-duplicates
    static boolean isNew(Connection transaction, String id) throws SQLException {
        String sql = "INSERT INTO received (id) VALUES (?) ON CONFLICT DO NOTHING";
        try (PreparedStatement insert = transaction.prepareStatement(sql)) {
            insert.setString(1, id);
            return insert.executeUpdate() == 1;
        }
    }
    // docs:end

    @Test
    void aReceiverDropsTheDuplicateThatALostResponseCauses() throws Exception {
        JdbcDataSource database = new JdbcDataSource();
        database.setURL("jdbc:h2:mem:" + UUID.randomUUID());
        JdbcDataSource receivers = new JdbcDataSource();
        receivers.setURL("jdbc:h2:mem:" + UUID.randomUUID() + ";MODE=PostgreSQL");
        List<Boolean> news = new CopyOnWriteArrayList<>();
        String token = "a-token";
        String secret = WebhookTest.secret("a key of twenty-four bytes or more");
        try (Connection producer = database.getConnection();
                Connection consumer = receivers.getConnection();
                Statement statement = consumer.createStatement();
                WebhookReceiver receiver = new WebhookReceiver(null)) {
            statement.execute("CREATE TABLE received (id VARCHAR PRIMARY KEY)");
            receiver.answer((request, exchange) -> {
                try {
                    assertThat(WebhookTest.isAuthentic(secret, request.headers(), request.body()))
                            .isTrue();
                    news.add(isNew(consumer, request.header("Idempotency-Key")));
                } catch (SQLException | GeneralSecurityException e) {
                    throw new AssertionError(e);
                }
                if (news.size() > 1) {
                    exchange.sendResponseHeaders(204, -1);
                }
            });
            Outbox outbox = Outbox.open(database);
            producer.setAutoCommit(false);
            String id = outbox.add(producer, Message.to("orders").key("7").payload("{}"));
            producer.commit();
            String url = receiver.url();

            // docs:begin webhook
            Webhook audit =
                    Webhook.to(url).header("Authorization", "Bearer " + token).secret(secret);
            Relay relay = Relay.builder(outbox)
                    .add(Subscription.of("audit", audit).topics("orders"))
                    .start();
            // docs:end
            try (relay) {
                await().atMost(Duration.ofMinutes(1)).until(() -> news.size() >= 2);
            }

            assertThat(news).containsOnlyOnce(true);
            try (ResultSet row = statement.executeQuery("SELECT id FROM received")) {
                assertThat(row.next()).isTrue();
                assertThat(row.getString(1)).isEqualTo(id);
            }
        }
    }
}
