package dev.rideout.outbox;

import dev.rideout.jdbc.Database;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;

/** A process in which the job "poison" halts the JVM, the first time while another job runs beside it. */
final class HaltingWorker {
    static final int HALTED = 42;

    private HaltingWorker() {}

    /** Takes the URL, the user, the password and the schema. */
    public static void main(String[] args) throws Exception {
        CountDownLatch company = new CountDownLatch(1);
        Handler poison = job -> {
            if (job.attempt() == 1) {
                company.await();
            }
            Runtime.getRuntime().halt(HALTED);
        };
        Handler innocent = job -> {
            company.countDown();
            if (job.attempt() == 1) {
                new CountDownLatch(1).await();
            }
        };
        Database db = Database.builder(args[0]).user(args[1]).password(args[2]).open();
        Relay.builder(Outbox.builder(db.dataSource()).schema(args[3]).open())
                .add(Worker.of("poison", poison).policy(OutboxFixture.TWO_QUICK_ATTEMPTS))
                .add(Worker.of("innocent", innocent).policy(OutboxFixture.TWO_QUICK_ATTEMPTS))
                .lease(Duration.ofMillis(200))
                .start();
        Thread.sleep(Duration.ofMinutes(2).toMillis());
    }
}
