package dev.rideout.examples;

import dev.rideout.jdbc.Database;
import dev.rideout.outbox.Handler;
import dev.rideout.outbox.Inbox;
import dev.rideout.outbox.Message;
import dev.rideout.outbox.Outbox;
import dev.rideout.outbox.Relay;
import dev.rideout.outbox.Subscription;
import java.sql.SQLException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;

/** A message fails after its work, and comes again. The inbox keeps the work from being done twice. */
public final class InboxOnce {
    private InboxOnce() {}

    public static void main(String[] args) throws SQLException, InterruptedException {
        try (Database db = Database.open("jdbc:h2:mem:shop", "sa", "")) {
            Outbox outbox = Outbox.open(db.dataSource());
            Inbox inbox = Inbox.open(db.dataSource());
            db.transaction(connection -> Sql.update(connection, "CREATE TABLE parcels (item VARCHAR(20))"));
            db.transaction(connection -> outbox.add(
                    connection, Message.to("orders").type("OrderPlaced").payload("tea")));

            AtomicInteger deliveries = new AtomicInteger();
            CountDownLatch acknowledged = new CountDownLatch(1);
            // The same handler suits a Kafka or RabbitMQ consumer.
            Handler ship = delivery -> {
                // The message's id and the parcel commit together, or not at all.
                boolean first = db.transaction(connection -> inbox.once(
                        connection,
                        "shipping",
                        delivery.id(),
                        () -> Sql.update(connection, "INSERT INTO parcels VALUES (?)", delivery.text())));
                System.out.println("Delivery " + deliveries.incrementAndGet() + (first ? " ships" : " is a duplicate"));
                if (deliveries.get() == 1) {
                    throw new IllegalStateException("A crash between the commit and the acknowledgement");
                }
                acknowledged.countDown();
            };
            try (Relay relay = Relay.builder(outbox)
                    .add(Subscription.handler("shipping", ship))
                    .start()) {
                acknowledged.await();
            }

            System.out.println("Parcels: " + db.read(connection -> Sql.column(connection, "SELECT item FROM parcels")));
        }
    }
}
