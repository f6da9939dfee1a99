package dev.rideout.examples;

import dev.rideout.Policy;
import dev.rideout.jdbc.Database;
import dev.rideout.outbox.Job;
import dev.rideout.outbox.Outbox;
import dev.rideout.outbox.Relay;
import dev.rideout.outbox.Worker;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;

/** Background work that is added in a transaction, dropped if it is already waiting, and retried when it fails. */
public final class Jobs {
    private Jobs() {}

    public static void main(String[] args) throws SQLException, InterruptedException {
        try (Database db = Database.open("jdbc:h2:mem:shop", "sa", "")) {
            Outbox outbox = Outbox.open(db.dataSource());

            Job reminder =
                    Job.of("remind").payload("invoice-7").uniqueKey("invoice-7").delay(Duration.ofMillis(200));
            System.out.println("Added: " + db.transaction(connection -> outbox.add(connection, reminder)));
            System.out.println("Added again: " + db.transaction(connection -> outbox.add(connection, reminder)));

            AtomicInteger runs = new AtomicInteger();
            CountDownLatch done = new CountDownLatch(1);
            Worker reminders = Worker.of("remind", job -> {
                        if (runs.incrementAndGet() < 3) {
                            System.out.println("Run " + runs + " fails");
                            throw new IllegalStateException("The invoice is still being printed");
                        }
                        System.out.println("Run " + runs + " sends a reminder of " + job.text());
                        done.countDown();
                    })
                    .policy(Policy.of(Map.of("max-attempts", "5", "initial-delay", "100ms")));

            try (Relay relay = Relay.builder(outbox).add(reminders).start()) {
                done.await();
            }
        }
    }
}
