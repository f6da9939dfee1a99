package dev.rideout.examples;

import dev.rideout.jdbc.Database;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;

/** Two transfers lock two accounts in opposite orders. {@code Database.transaction} runs the loser's block again. */
public final class Deadlock {
    private final CountDownLatch bothHoldALock = new CountDownLatch(2);
    private final AtomicInteger runs = new AtomicInteger();

    private Deadlock() {}

    public static void main(String[] args) throws Exception {
        Deadlock bank = new Deadlock();
        ExecutorService threads = Executors.newFixedThreadPool(2);
        try (Database db = Database.open("jdbc:h2:mem:bank", "sa", "")) {
            db.transaction(
                    connection -> Sql.update(connection, "CREATE TABLE accounts (id INT PRIMARY KEY, cents INT)"));
            db.transaction(connection -> Sql.update(connection, "INSERT INTO accounts VALUES (1, 100), (2, 100)"));

            Future<?> there = threads.submit(() -> db.transaction(connection -> bank.transfer(connection, 1, 2, 30)));
            Future<?> back = threads.submit(() -> db.transaction(connection -> bank.transfer(connection, 2, 1, 5)));
            there.get();
            back.get();

            List<String> balances =
                    db.read(connection -> Sql.column(connection, "SELECT cents FROM accounts ORDER BY id"));
            System.out.println("2 transfers took " + bank.runs + " runs");
            System.out.println("Balances: " + balances);
        } finally {
            threads.shutdown();
        }
    }

    /** A block may run more than once, so mail and HTTP calls don't belong in it. */
    private int transfer(Connection connection, int from, int to, int cents) throws SQLException {
        runs.incrementAndGet();
        Sql.update(connection, "UPDATE accounts SET cents = cents - ? WHERE id = ?", cents, from);
        makeTheDeadlockCertain();
        return Sql.update(connection, "UPDATE accounts SET cents = cents + ? WHERE id = ?", cents, to);
    }

    private void makeTheDeadlockCertain() {
        bothHoldALock.countDown();
        try {
            bothHoldALock.await();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
