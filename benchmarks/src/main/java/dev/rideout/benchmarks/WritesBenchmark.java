package dev.rideout.benchmarks;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Writes that commit through the guard, beside the plain driver's. Both go through HikariCP. */
public final class WritesBenchmark {
    private static final int THREADS = 16;
    private static final int ACCOUNTS = 10_000;
    private static final Duration ROUND = Duration.ofMillis(150);
    private static final Comparison COMPARISON = new Comparison(Duration.ofSeconds(30), 41);

    private final Databases database;
    private final Databases.Running server;
    private final AtomicLong ids = new AtomicLong();
    private final LongAdder guarded = new LongAdder();

    private WritesBenchmark(Databases database, Databases.Running server) {
        this.database = database;
        this.server = server;
    }

    public static void main(String[] arguments) throws Exception {
        for (Databases database : Databases.values()) {
            try (Databases.Running server = database.launch()) {
                new WritesBenchmark(database, server).run();
            }
        }
    }

    private void run() throws Exception {
        server.execute(
                "CREATE TABLE account (id INT PRIMARY KEY, balance BIGINT NOT NULL)",
                "CREATE TABLE ledger (id BIGINT PRIMARY KEY, source INT, target INT, note VARCHAR(100))",
                IntStream.range(0, ACCOUNTS)
                        .mapToObj(id -> "(" + id + ", 0)")
                        .collect(Collectors.joining(",", "INSERT INTO account VALUES ", "")));
        compare("three-statement transaction", 0.90, false, this::transfer);
        compare("lone autocommit INSERT", 0.65, true, connection -> record(connection, 0, 0));
        audit();
    }

    /** The pools hand out connections in the mode that the work needs, so that neither side pays for switching. */
    private void compare(String work, double target, boolean autoCommit, Databases.Work write) throws Exception {
        String row = database + ", " + work;
        if (!Comparison.wanted(row)) {
            return;
        }
        String tuning = database == Databases.MARIADB ? "useServerPrepStmts=true" : "";
        try (Databases.Pools pools = server.pools(THREADS, tuning, autoCommit)) {
            Round.Work ours = () -> {
                write.through(pools.rideout());
                guarded.increment();
            };
            Round.Work plain = () -> write.through(pools.plain());
            COMPARISON.print(row, target, () -> Round.of(THREADS, ROUND, ours), () -> Round.of(THREADS, ROUND, plain));
        }
    }

    /** Rows are locked in ascending order, so transfers never deadlock. */
    private void transfer(Connection connection) throws SQLException {
        int source = ThreadLocalRandom.current().nextInt(ACCOUNTS / 2);
        int target = ThreadLocalRandom.current().nextInt(ACCOUNTS / 2, ACCOUNTS);
        move(connection, source, -1);
        move(connection, target, 1);
        record(connection, source, target);
        connection.commit();
    }

    private static void move(Connection connection, int account, long amount) throws SQLException {
        try (PreparedStatement update =
                connection.prepareStatement("UPDATE account SET balance = balance + ? WHERE id = ?")) {
            update.setLong(1, amount);
            update.setInt(2, account);
            update.executeUpdate();
        }
    }

    private void record(Connection connection, int source, int target) throws SQLException {
        try (PreparedStatement insert = connection.prepareStatement("INSERT INTO ledger VALUES (?, ?, ?, ?)")) {
            insert.setLong(1, ids.incrementAndGet());
            insert.setInt(2, source);
            insert.setInt(3, target);
            insert.setString(4, "a note of about the usual length");
            insert.executeUpdate();
        }
    }

    private void audit() throws SQLException {
        expect("ledger rows", ids.get(), "SELECT count(*) FROM ledger");
        expect(
                "transfers",
                server.number("SELECT count(*) FROM ledger WHERE source <> target"),
                "SELECT coalesce(sum(balance), 0) FROM account WHERE balance > 0");
        if (guarded.sum() > 0) {
            // A connection numbers its markers from 1, and a sweep keeps its last.
            String markers = database == Databases.MARIADB ? "rideout_commit_guard" : "rideout.commit_guard";
            expect(
                    "markers",
                    guarded.sum(),
                    "SELECT sum(n) FROM (SELECT max(seq) AS n FROM " + markers + " GROUP BY connection_id) latest");
        }
    }

    private void expect(String what, long expected, String query) throws SQLException {
        long found = server.number(query);
        if (found != expected) {
            throw new IllegalStateException(database + " has " + found + " " + what + ", not " + expected);
        }
    }
}
