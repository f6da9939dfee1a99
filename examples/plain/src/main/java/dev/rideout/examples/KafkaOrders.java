package dev.rideout.examples;

import dev.rideout.jdbc.Database;
import dev.rideout.kafka.KafkaDestination;
import dev.rideout.kafka.RetryingKafkaConsumer;
import dev.rideout.outbox.Handler;
import dev.rideout.outbox.Inbox;
import dev.rideout.outbox.Message;
import dev.rideout.outbox.Outbox;
import dev.rideout.outbox.Relay;
import dev.rideout.outbox.Subscription;
import dev.rideout.testkit.KafkaServer;
import java.sql.SQLException;
import java.util.Map;
import java.util.concurrent.Semaphore;

/** From the outbox through Kafka to a consumer with an inbox. An order is taken while the broker is dead. */
public final class KafkaOrders {
    private KafkaOrders() {}

    public static void main(String[] args) throws SQLException, InterruptedException {
        try (KafkaServer broker = KafkaServer.launch();
                Database db = Database.open("jdbc:h2:mem:shop", "sa", "")) {
            Outbox outbox = Outbox.open(db.dataSource());
            Inbox inbox = Inbox.open(db.dataSource());
            db.transaction(connection -> Sql.update(connection, "CREATE TABLE parcels (item VARCHAR(20))"));

            Semaphore shipped = new Semaphore(0);
            Handler ship = delivery -> {
                // The broker may die before it has the offset, and then sends the record again.
                if (db.transaction(connection -> inbox.once(
                        connection,
                        "shipping",
                        delivery.id(),
                        () -> Sql.update(connection, "INSERT INTO parcels VALUES (?)", delivery.text())))) {
                    System.out.println("Shipped " + delivery.text());
                    shipped.release();
                }
            };

            Map<String, String> kafka = Map.of("bootstrap.servers", broker.bootstrapServers());
            try (Relay relay = Relay.builder(outbox)
                            .add(Subscription.of("events", KafkaDestination.of(kafka)))
                            .start();
                    RetryingKafkaConsumer consumer = RetryingKafkaConsumer.builder(kafka, "shipping")
                            .topics("orders")
                            .start(ship)) {
                db.transaction(connection -> outbox.add(connection, order("tea")));
                shipped.acquire();

                broker.kill();
                db.transaction(connection -> outbox.add(connection, order("scones")));
                System.out.println("Killed Kafka, and took an order all the same");

                broker.start();
                shipped.acquire();
            }
            System.out.println("Parcels: "
                    + db.read(connection -> Sql.column(connection, "SELECT item FROM parcels ORDER BY item")));
        }
    }

    private static Message order(String item) {
        return Message.to("orders").key("customer-17").type("OrderPlaced").payload(item);
    }
}
