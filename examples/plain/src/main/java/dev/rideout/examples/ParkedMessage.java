package dev.rideout.examples;

import dev.rideout.jdbc.Database;
import dev.rideout.outbox.DeadLetters;
import dev.rideout.outbox.Message;
import dev.rideout.outbox.Outbox;
import dev.rideout.outbox.PermanentFailureException;
import dev.rideout.outbox.Relay;
import dev.rideout.outbox.Subscription;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** A message that can't be handled becomes a dead letter. It holds up its own key alone, until it is retried. */
public final class ParkedMessage {
    private ParkedMessage() {}

    public static void main(String[] args) throws SQLException, InterruptedException {
        try (Database db = Database.open("jdbc:h2:mem:shop", "sa", "")) {
            Outbox outbox = Outbox.open(db.dataSource());
            db.transaction(connection -> outbox.add(
                    connection,
                    List.of(
                            Message.to("orders")
                                    .key("customer-1")
                                    .type("OrderPlaced")
                                    .payload("samovar"),
                            Message.to("orders")
                                    .key("customer-1")
                                    .type("OrderPlaced")
                                    .payload("tea"),
                            Message.to("orders")
                                    .key("customer-2")
                                    .type("OrderPlaced")
                                    .payload("jam"))));

            Set<String> catalog = ConcurrentHashMap.newKeySet();
            catalog.addAll(List.of("tea", "jam"));
            Subscription billing = Subscription.handler("billing", delivery -> {
                if (!catalog.contains(delivery.text())) {
                    // Any other exception is retried first, ten times by default.
                    throw new PermanentFailureException("The catalog has no such item");
                }
                System.out.println("Billed " + delivery.key() + " for " + delivery.text());
            });

            // runOnce delivers what it can and returns, as from cron.
            Relay.builder(outbox).add(billing).runOnce();
            DeadLetters parked = outbox.deadLetters().at("billing");
            System.out.println("Dead letters: " + parked.list(10).size());

            catalog.add("samovar");
            System.out.println("Mended the catalog, and retried " + parked.retry());
            Relay.builder(outbox).add(billing).runOnce();
            System.out.println("Dead letters: " + parked.list(10).size());
        }
    }
}
