package dev.rideout.benchmarks;

import dev.rideout.benchmarks.Databases.Work;
import java.lang.management.ManagementFactory;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ThreadLocalRandom;
import javax.sql.DataSource;

/** Point reads, scans and batches through the driver, beside the vendor's driver. Both are pooled by HikariCP. */
public final class ReadsBenchmark {
    private static final int ROWS = 100_000;
    private static final int NAME_LENGTH = 32;
    private static final int CONNECTIONS = 4;
    private static final String COLUMNS = "(id bigint PRIMARY KEY, branch int, balance bigint, name varchar(40))";
    private static final String SELECT = "SELECT id, branch, balance, name FROM accounts";
    private static final Duration ROUND = Duration.ofMillis(60);
    private static final Comparison COMPARISON = new Comparison(Duration.ofSeconds(20), 41);

    private final Databases vendor;
    private final Databases.Running database;

    private interface Measurement {
        Round of(DataSource pool) throws Exception;
    }

    private ReadsBenchmark(Databases vendor, Databases.Running database) {
        this.vendor = vendor;
        this.database = database;
    }

    public static void main(String[] args) throws Exception {
        if (args.length == 0) {
            for (Databases vendor : Databases.values()) {
                fork(vendor);
            }
            return;
        }
        Databases vendor = Databases.valueOf(args[0]);
        try (Databases.Running database = vendor.launch()) {
            new ReadsBenchmark(vendor, database).run();
        }
    }

    /** A JVM that had run another vendor's driver would compile slower calls for the peer. */
    private static void fork(Databases vendor) throws Exception {
        List<String> command = new ArrayList<>(List.of(System.getProperty("java.home") + "/bin/java"));
        command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
        command.addAll(
                List.of("-cp", System.getProperty("java.class.path"), ReadsBenchmark.class.getName(), vendor.name()));
        check(new ProcessBuilder(command).inheritIO().start().waitFor() == 0, "the run on " + vendor);
    }

    private void run() throws Exception {
        String numbers = vendor == Databases.POSTGRESQL ? "generate_series(1, " + ROWS + ") seq" : "seq_1_to_" + ROWS;
        database.execute(
                "CREATE TABLE accounts " + COLUMNS,
                "CREATE TABLE imports " + COLUMNS,
                "INSERT INTO accounts SELECT seq, seq % 100, seq * 7, md5(concat(seq)) FROM " + numbers,
                vendor == Databases.POSTGRESQL ? "VACUUM ANALYZE accounts" : "ANALYZE TABLE accounts");
        try (Databases.Pools pools = database.pools(CONNECTIONS)) {
            Work read = ReadsBenchmark::pointRead;
            compare("point read", 0.95, pools, CONNECTIONS, read);
            for (int reads : new int[] {1, 10, 100}) {
                compare(
                        "point reads, " + reads + " to a transaction",
                        0.95,
                        pools,
                        CONNECTIONS,
                        transaction(reads, read));
            }
            compare("point reads, 1 to a read-only transaction", 0.95, pools, CONNECTIONS, connection -> {
                connection.setReadOnly(true);
                transaction(1, read).on(connection);
            });
            compare("scan of 100,000 rows", 0.90, pools, 1, ReadsBenchmark::scan);
            compare("scan of 100,000 rows in a transaction", 0.90, pools, 1, transaction(1, ReadsBenchmark::scan));
            compare("batch of 10,000 rows", 0.90, pools, pool -> batches(pool, 10_000, 2));
            compare("batch of 1,000 rows", 0, pools, pool -> batches(pool, 1_000, 10));
        }
        try (Databases.Pools pools = database.pools(10 * CONNECTIONS)) {
            compare("point read, 40 connections", 0.95, pools, 10 * CONNECTIONS, ReadsBenchmark::pointRead);
        }
    }

    private void compare(String row, double target, Databases.Pools pools, int threads, Work work) throws Exception {
        compare(row, target, pools, pool -> repeat(pool, threads, ROUND, work));
    }

    private void compare(String row, double target, Databases.Pools pools, Measurement measurement) throws Exception {
        Callable<Round> ours = () -> measurement.of(pools.rideout());
        COMPARISON.print(vendor + ": " + row, target, ours, () -> measurement.of(pools.plain()));
    }

    private static Round repeat(DataSource pool, int threads, Duration length, Work work) throws Exception {
        return Round.of(threads, length, () -> work.through(pool));
    }

    private static Work transaction(int times, Work work) {
        return connection -> {
            connection.setAutoCommit(false);
            for (int i = 0; i < times; i++) {
                work.on(connection);
            }
            connection.commit();
        };
    }

    private static void pointRead(Connection connection) throws SQLException {
        long id = ThreadLocalRandom.current().nextLong(1, ROWS + 1);
        try (PreparedStatement statement = connection.prepareStatement(SELECT + " WHERE id = ?")) {
            statement.setLong(1, id);
            check(sumOfIds(statement) == id, "a point read");
        }
    }

    private static void scan(Connection connection) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(SELECT)) {
            check(sumOfIds(statement) == ROWS * (ROWS + 1L) / 2, "a scan");
        }
    }

    private static long sumOfIds(PreparedStatement query) throws SQLException {
        long sum = 0;
        try (ResultSet rows = query.executeQuery()) {
            while (rows.next()) {
                sum += checkedId(rows);
            }
        }
        return sum;
    }

    private static long checkedId(ResultSet row) throws SQLException {
        long id = row.getLong(1);
        check(
                row.getInt(2) == id % 100
                        && row.getLong(3) == id * 7
                        && row.getString(4).length() == NAME_LENGTH,
                "a row");
        return id;
    }

    /** Each batch is a transaction. The table is emptied before the clock starts, and counted after it stops. */
    private Round batches(DataSource pool, int size, int count) throws Exception {
        database.execute("TRUNCATE TABLE imports");
        Round round = Round.of(() -> {
            for (int batch = 0; batch < count; batch++) {
                int first = batch * size;
                transaction(1, connection -> insert(connection, first, size)).through(pool);
            }
            return (long) count;
        });
        check(database.number("SELECT count(*) FROM imports") == (long) size * count, "a batch");
        return round;
    }

    private static void insert(Connection connection, int first, int size) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement("INSERT INTO imports VALUES (?, ?, ?, ?)")) {
            for (int id = first; id < first + size; id++) {
                statement.setLong(1, id);
                statement.setInt(2, id % 100);
                statement.setLong(3, id * 7L);
                statement.setString(4, "the holder of account " + id);
                statement.addBatch();
            }
            statement.executeBatch();
        }
    }

    private static void check(boolean right, String what) {
        if (!right) {
            throw new IllegalStateException("Something went wrong in " + what);
        }
    }
}
