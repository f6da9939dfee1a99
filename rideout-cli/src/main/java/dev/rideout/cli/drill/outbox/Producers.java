package dev.rideout.cli.drill.outbox;

import dev.rideout.outbox.Message;
import dev.rideout.outbox.Outbox;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import javax.sql.DataSource;

/**
 * The application: each transaction adds a message, and a row with that message's id. A key belongs to one thread,
 * which ends one transaction before it begins the next, so the thread's turns are the key's order.
 */
final class Producers implements AutoCloseable {
    static final int THREADS = 6;
    static final int KEYS = 96;

    /** Longer than an idle relay waits between looks, so that it passes the open transaction's message by. */
    private static final long LATE_MILLIS = 300;

    /** The transactions so far. Those that committed late are among the committed. */
    record Tally(int committed, int late, int rolledBack, int errors) {}

    private final DataSource pool;
    private final Outbox outbox;
    private final String table;
    private final String topic;
    private final List<Thread> threads = new ArrayList<>();
    private final Set<String> confirmed = ConcurrentHashMap.newKeySet();
    private final AtomicInteger late = new AtomicInteger();
    private final AtomicInteger rolledBack = new AtomicInteger();
    private final AtomicInteger errors = new AtomicInteger();
    private volatile boolean easing;
    private volatile boolean stopping;

    Producers(DataSource pool, Outbox outbox, String schema, String topic) {
        this.pool = pool;
        this.outbox = outbox;
        this.topic = topic;
        table = schema + ".orders";
    }

    void createTable(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute("CREATE TABLE " + table
                    + " (message_id VARCHAR(36) PRIMARY KEY, customer INT NOT NULL, turn INT NOT NULL)");
        }
    }

    void start() {
        for (int i = 0; i < THREADS; i++) {
            int number = i;
            var thread = new Thread(() -> work(number), "drill-producer-" + i);
            thread.setDaemon(true);
            threads.add(thread);
            thread.start();
        }
    }

    private void work(int number) {
        var random = ThreadLocalRandom.current();
        try {
            // Each starts at another point of the pattern, so that they aren't all late at once.
            for (int turn = 2 * number; !stopping; turn++) {
                // One key is busy, so that a backlog always holds messages that could overtake each other.
                int own = random.nextInt(4) == 0 ? 0 : random.nextInt(KEYS / THREADS);
                try {
                    transact(own * THREADS + number, turn);
                } catch (SQLException e) {
                    // Whether it committed is for the table to say.
                    errors.incrementAndGet();
                }
                Thread.sleep(random.nextLong(20, 60) * (easing ? 5 : 1));
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void transact(int key, int turn) throws SQLException, InterruptedException {
        try (Connection connection = pool.getConnection()) {
            connection.setAutoCommit(false);
            String id = outbox.add(
                    connection, Message.to(topic).key(key).type("OrderPlaced").payload("turn " + turn));
            try (PreparedStatement insert = connection.prepareStatement("INSERT INTO " + table + " VALUES (?, ?, ?)")) {
                insert.setString(1, id);
                insert.setInt(2, key);
                insert.setInt(3, turn);
                insert.executeUpdate();
            }
            // The two patterns overlap, so some transactions roll back late.
            boolean slow = turn % 15 == 8;
            if (slow) {
                Thread.sleep(LATE_MILLIS);
            }
            if (turn % 10 == 3) {
                connection.rollback();
                rolledBack.incrementAndGet();
            } else {
                connection.commit();
                confirmed.add(id);
                late.addAndGet(slow ? 1 : 0);
            }
        }
    }

    /** While on, the pauses between transactions are five times as long. */
    void ease(boolean on) {
        easing = on;
    }

    Tally tally() {
        return new Tally(confirmed.size(), late.get(), rolledBack.get(), errors.get());
    }

    /** The ids of the messages whose commit returned. */
    Set<String> confirmed() {
        return Set.copyOf(confirmed);
    }

    List<Audit.Row> rows(Connection connection) throws SQLException {
        var rows = new ArrayList<Audit.Row>();
        try (Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery("SELECT message_id, customer, turn FROM " + table)) {
            while (row.next()) {
                rows.add(new Audit.Row(row.getString(1), row.getInt(2), row.getInt(3)));
            }
        }
        return rows;
    }

    /** Starts no further transaction. Those under way go on. */
    void stop() {
        stopping = true;
    }

    boolean haveStopped() {
        return threads.stream().noneMatch(Thread::isAlive);
    }

    @Override
    public void close() {
        stop();
        threads.forEach(Thread::interrupt);
    }
}
