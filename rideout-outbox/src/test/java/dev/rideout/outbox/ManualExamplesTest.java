package dev.rideout.outbox;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.jdbc.Database;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

class ManualExamplesTest {
    private final List<String> mailed = new CopyOnWriteArrayList<>();
    private volatile boolean mended;

    private void mail(String text) {
        if (!mended) {
            throw new PermanentFailureException("No template");
        }
        mailed.add(text);
    }

    private static void insertOrder(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute("INSERT INTO orders VALUES (1)");
        }
    }

    @Test
    void aMessageIsAddedRelayedParkedAndRetried() throws Exception {
        String customerId = "c-17";
        String json = "{\"order\":1}";
        String url = "jdbc:h2:mem:manual;INIT=CREATE TABLE IF NOT EXISTS orders (id INT)";
        try (Database db = Database.open(url, "sa", "")) {
            // docs:begin outbox-add
            Outbox outbox = Outbox.open(db.dataSource());

            String id = db.transaction(connection -> {
                insertOrder(connection);
                return outbox.add(
                        connection,
                        Message.to("orders").key(customerId).type("OrderPlaced").payload(json));
            });
            // docs:end

            // docs:begin outbox-relay
            Relay relay = Relay.builder(outbox)
                    .add(Subscription.handler("mail", delivery -> mail(delivery.text()))
                            .topics("orders"))
                    .start();
            // docs:end
            try (relay) {
                OutboxFixture.eventually(() -> outbox.status().of("mail").deadLetters() == 1);
                mended = true;

                // docs:begin dead-letters
                DeadLetters parked = outbox.deadLetters().at("mail");
                List<DeadLetter> first = parked.list(20);
                parked.withId(id).retry();
                // docs:end

                assertThat(first).extracting(DeadLetter::id).containsExactly(id);
                OutboxFixture.eventually(() -> mailed.equals(List.of(json)));
            }
        }
    }
}
