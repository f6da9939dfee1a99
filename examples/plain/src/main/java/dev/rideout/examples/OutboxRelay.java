package dev.rideout.examples;

import dev.rideout.jdbc.Database;
import dev.rideout.outbox.Handler;
import dev.rideout.outbox.Message;
import dev.rideout.outbox.Outbox;
import dev.rideout.outbox.Relay;
import dev.rideout.outbox.Subscription;
import java.net.ConnectException;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;

/** Messages commit with the rows that they tell of, wait out the mail server's outage, and arrive in order. */
public final class OutboxRelay {
    private OutboxRelay() {}

    public static void main(String[] args) throws SQLException, InterruptedException {
        try (Database db = Database.open("jdbc:h2:mem:shop", "sa", "")) {
            Outbox outbox = Outbox.open(db.dataSource());
            db.transaction(connection -> Sql.update(connection, "CREATE TABLE orders (item VARCHAR(20) PRIMARY KEY)"));

            for (String item : List.of("tea", "scones", "tea", "jam")) {
                try {
                    db.transaction(connection -> {
                        outbox.add(
                                connection,
                                Message.to("orders")
                                        .key("customer-17")
                                        .type("OrderPlaced")
                                        .payload(item));
                        return Sql.update(connection, "INSERT INTO orders VALUES (?)", item);
                    });
                } catch (SQLException duplicate) {
                    System.out.println("Rolled back a second order of " + item + ", and its message with it");
                }
            }

            AtomicInteger refusals = new AtomicInteger(2);
            CountDownLatch mailed = new CountDownLatch(3);
            Handler mail = delivery -> {
                if (refusals.getAndDecrement() > 0) {
                    System.out.println("The mail server is down");
                    // A failed connection is an outage: it pauses the destination, and uses up no attempt.
                    throw new ConnectException();
                }
                System.out.println("Mailed " + delivery.text());
                mailed.countDown();
            };
            try (Relay relay = Relay.builder(outbox)
                    .add(Subscription.handler("mail", mail).topics("orders"))
                    .start()) {
                mailed.await();
            }
        }
    }
}
