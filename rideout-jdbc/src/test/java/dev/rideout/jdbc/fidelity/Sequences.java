package dev.rideout.jdbc.fidelity;

import static dev.rideout.jdbc.fidelity.Slot.CALLABLE;
import static dev.rideout.jdbc.fidelity.Slot.CATALOG_ROWS;
import static dev.rideout.jdbc.fidelity.Slot.COLUMNS;
import static dev.rideout.jdbc.fidelity.Slot.CONNECTION;
import static dev.rideout.jdbc.fidelity.Slot.METADATA;
import static dev.rideout.jdbc.fidelity.Slot.OTHER_ROWS;
import static dev.rideout.jdbc.fidelity.Slot.OTHER_SAVEPOINT;
import static dev.rideout.jdbc.fidelity.Slot.PARAMETERS;
import static dev.rideout.jdbc.fidelity.Slot.PREPARED;
import static dev.rideout.jdbc.fidelity.Slot.PROXY;
import static dev.rideout.jdbc.fidelity.Slot.ROWS;
import static dev.rideout.jdbc.fidelity.Slot.SAVEPOINT;
import static dev.rideout.jdbc.fidelity.Slot.STATEMENT;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.Statement;
import java.sql.Types;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/** Makes random call sequences out of short phrases, so that most calls make sense and some are misuse. */
final class Sequences {
    private static final int LENGTH = 90;
    private static final String ALL_ITEMS = "SELECT id, name, amount FROM item ORDER BY id";

    // In SQL, # stands for a random number.
    private static final List<String> QUERIES = List.of(
            ALL_ITEMS,
            "SELECT id, name FROM item WHERE id >= # ORDER BY id DESC",
            "SELECT COUNT(*), SUM(amount) FROM item",
            "SELECT id, 600 / (id - #) FROM item ORDER BY id",
            "SELECT {fn ucase(name)}, '?;' FROM item /* COMMIT; */ ORDER BY id");
    private static final List<String> WRITES = List.of(
            "INSERT INTO item VALUES (#, 'i#', #)",
            "INSERT INTO item VALUES (1#, 'j#', #)",
            "UPDATE item SET amount = amount + # WHERE id <= #",
            "UPDATE item SET amount = amount * 2 + 1 WHERE id = #",
            "DELETE FROM item WHERE id = #");
    private static final List<String> CONTROL =
            List.of("BEGIN", "BEGIN", "COMMIT", "COMMIT", "ROLLBACK", "SAVEPOINT typed", "ROLLBACK TO SAVEPOINT typed");
    private static final List<String> DDL = List.of(
            "CREATE TABLE extra (id INT)",
            "CREATE TABLE IF NOT EXISTS extra AS SELECT id FROM item",
            "DROP TABLE IF EXISTS extra",
            "TRUNCATE TABLE note");
    private static final List<String> WRONG =
            List.of("SELEC 1", "SELECT * FROM absent", "UPDATE item SET amount = NULL", "", "-- nothing");

    private final SplittableRandom random;
    private final Engine engine;
    private final Engine.Sql dialect;
    private final boolean deterministic;
    private final List<Call> calls = new ArrayList<>();

    private Sequences(Engine engine, long seed, boolean deterministic) {
        this.random = new SplittableRandom(seed);
        this.engine = engine;
        this.dialect = engine.sql;
        this.deterministic = deterministic;
    }

    static List<Call> calm(Engine engine, long seed) {
        return new Sequences(engine, seed, false).generate();
    }

    /** With resets between and during calls, and without keys from a counter, which a replay would draw again. */
    static List<Call> withResets(Engine engine, long seed) {
        Sequences sequences = new Sequences(engine, seed, true);
        List<Call> calls = sequences.generate();
        for (int i = 0; i < 4; i++) {
            calls.add(sequences.random.nextInt(calls.size()), sequences.fault());
        }
        return calls;
    }

    private Call fault() {
        int boundary = random.nextInt(1, 5);
        return pick(PROXY.call("resetAll"), PROXY.call("cutAt", new int[] {boundary}), PROXY.call("cutAt", new int[] {
            boundary, boundary + random.nextInt(1, 30)
        }));
    }

    private List<Call> generate() {
        add(CONNECTION.call("setAutoCommit", random.nextBoolean()));
        createStatement();
        while (calls.size() < LENGTH) {
            switch (random.nextInt(24)) {
                case 0 -> createStatement();
                case 1, 2, 3, 4, 5 -> execute();
                case 6 -> script();
                case 7 -> batch();
                case 8, 9 -> prepare();
                case 10 -> reuse();
                case 11 -> callable();
                case 12 -> cursor();
                case 13, 14 -> read(pick(ROWS, OTHER_ROWS));
                case 15, 16, 17 -> endOrSwitch();
                case 18 -> savepoint();
                case 19 -> connectionState();
                case 20, 21 -> statementState(pick(STATEMENT, PREPARED, CALLABLE));
                case 22 -> metadata();
                default -> update();
            }
        }
        if (oneIn(2)) {
            add(CONNECTION.call("commit"));
        }
        if (!deterministic && oneIn(3)) {
            useAfterClose();
        }
        return calls;
    }

    private void createStatement() {
        int type = pick(ResultSet.TYPE_FORWARD_ONLY, ResultSet.TYPE_SCROLL_INSENSITIVE);
        add(pick(
                        CONNECTION.call("createStatement"),
                        CONNECTION.call("createStatement", type, ResultSet.CONCUR_READ_ONLY),
                        CONNECTION.call(
                                "createStatement",
                                type,
                                ResultSet.CONCUR_READ_ONLY,
                                ResultSet.HOLD_CURSORS_OVER_COMMIT))
                .into(STATEMENT));
    }

    private String anySql() {
        return switch (random.nextInt(16)) {
            case 0, 1, 2 -> sql(QUERIES);
            case 3, 4 -> sql(dialect.queries());
            case 5, 6, 7 -> sql(dialect.statements());
            case 8, 9 -> sql(CONTROL);
            case 10 -> sql(DDL);
            case 11 -> oneIn(2) ? sql(WRONG) : sql(WRITES);
            default -> sql(WRITES);
        };
    }

    private void execute() {
        switch (random.nextInt(8)) {
            case 0 -> {
                Slot rows = pick(ROWS, OTHER_ROWS);
                add(STATEMENT
                        .call("executeQuery", oneIn(6) ? anySql() : sql(QUERIES))
                        .into(rows));
                read(rows);
            }
            case 1 ->
                add(STATEMENT.call(pick("executeUpdate", "executeLargeUpdate"), oneIn(3) ? anySql() : sql(WRITES)));
            case 2 -> {
                add(STATEMENT.call(pick("executeUpdate", "execute"), keyedInsert("'k'"), keys()));
                generatedKeys(STATEMENT);
            }
            default -> {
                add(STATEMENT.call("execute", oneIn(40) ? null : anySql()));
                results(STATEMENT);
            }
        }
    }

    private void script() {
        if (engine == Engine.MARIADB) {
            // For an updatable result the driver sends a query amid the script's replies, and then misreads them.
            createStatement();
        }
        add(STATEMENT.call("execute", anySql() + "; " + anySql() + pick("", ";", "; " + anySql())));
        for (int i = random.nextInt(4); i > 0; i--) {
            results(STATEMENT);
            add(oneIn(3) ? STATEMENT.call("getMoreResults", random.nextInt(1, 4)) : STATEMENT.call("getMoreResults"));
        }
        if (engine == Engine.MARIADB) {
            // After a script that failed half-way, the driver's next prepare would wait for ever for a further result.
            add(STATEMENT.call("execute", "DO 0"));
        }
    }

    private void batch() {
        for (int i = random.nextInt(5); i > 0; i--) {
            String sql = oneIn(8) ? anySql() : sql(WRITES);
            // MariaDB's driver crashes on a query in a batch.
            add(STATEMENT.call("addBatch", engine == Engine.MARIADB && sql.startsWith("SELECT") ? sql(WRITES) : sql));
        }
        add(STATEMENT.call(pick("executeBatch", "executeBatch", "executeLargeBatch", "clearBatch")));
    }

    private String keyedInsert(String text) {
        return deterministic
                ? "INSERT INTO note SELECT COUNT(*) + 1, " + text + " FROM note"
                : "INSERT INTO note (body) VALUES (" + text + ")";
    }

    private Object keys() {
        return pick(Statement.RETURN_GENERATED_KEYS, new String[] {"id"}, new String[] {"body", "id"}, new int[] {1});
    }

    private void generatedKeys(Slot statement) {
        add(statement.call("getGeneratedKeys").into(ROWS), ROWS.call("next"), ROWS.call("getObject", 1));
    }

    private void prepare() {
        int kind = random.nextInt(6);
        Call creation = switch (kind) {
            case 0 -> CONNECTION.call("prepareStatement", "SELECT * FROM item WHERE id >= ? ORDER BY id");
            case 1 -> CONNECTION.call("prepareStatement", keyedInsert("CAST(? AS VARCHAR(8))"), keys());
            case 2 -> CONNECTION.call("prepareStatement", "INSERT INTO item VALUES (? + 4, 'p', 0)");
            case 3 -> CONNECTION.call("prepareStatement", oneIn(10) ? null : anySql());
            default -> CONNECTION.call("prepareStatement", "UPDATE item SET amount = amount + 1 WHERE id <= ?");
        };
        add(creation.into(PREPARED));
        if (kind == 3) {
            add(PREPARED.call("execute"));
            results(PREPARED);
        } else {
            reuse();
        }
        if (kind == 1) {
            generatedKeys(PREPARED);
        }
    }

    private void reuse() {
        if (oneIn(3)) {
            for (int i = random.nextInt(4); i > 0; i--) {
                bind();
                add(PREPARED.call("addBatch"));
            }
            add(PREPARED.call(pick("executeBatch", "executeLargeBatch")));
            return;
        }
        // pgjdbc prepares a statement on the server at its fifth execution.
        for (int i = pick(1, 1, 2, 6); i > 0; i--) {
            bind();
            add(pick(
                    PREPARED.call("execute"),
                    PREPARED.call("execute"),
                    PREPARED.call("execute"),
                    PREPARED.call("executeUpdate"),
                    PREPARED.call("executeQuery").into(ROWS)));
        }
        results(PREPARED);
    }

    private void bind() {
        switch (random.nextInt(20)) {
            case 0 -> add(PREPARED.call("clearParameters"));
            case 1 -> add(PREPARED.call("setInt", pick(0, 9), 1));
            case 2 -> add(PREPARED.call("setNull", 1, Types.INTEGER));
            case 3, 4 -> {}
            case 5, 6 -> add(PREPARED.call("setObject", 1, String.valueOf(number()), Types.INTEGER));
            default -> add(PREPARED.call("setInt", 1, number()));
        }
    }

    private void callable() {
        if (!oneIn(4)) {
            add(CONNECTION.call("prepareCall", "{? = call abs(? + 0)}").into(CALLABLE));
        }
        if (!oneIn(8)) {
            add(CALLABLE.call("registerOutParameter", 1, Types.INTEGER));
        }
        add(CALLABLE.call("setInt", 2, -number()), CALLABLE.call("execute"));
        add(CALLABLE.call(pick("getInt", "getObject"), pick(1, 1, 1, 3)), CALLABLE.call("wasNull"));
    }

    private void results(Slot statement) {
        add(statement.call(pick("getUpdateCount", "getLargeUpdateCount", "getWarnings")));
        add(statement.call("getResultSet").into(ROWS), ROWS.call("next"), ROWS.call("getString", 1));
    }

    private void cursor() {
        add(CONNECTION.call("createStatement").into(STATEMENT), STATEMENT.call("setFetchSize", 2));
        add(STATEMENT.call("executeQuery", sql(QUERIES)).into(OTHER_ROWS));
        read(OTHER_ROWS);
        if (oneIn(2)) {
            // The cursor stays open while another statement works.
            createStatement();
            execute();
            read(OTHER_ROWS);
        }
    }

    private void read(Slot rows) {
        for (int i = random.nextInt(1, 5); i > 0; i--) {
            add(rows.call("next"), rows.call("getObject", pick(1, 1, 2)));
        }
        add(pick(
                rows.call(pick("previous", "first", "last", "beforeFirst", "afterLast")),
                rows.call(pick("absolute", "relative"), random.nextInt(-3, 4)),
                rows.call(pick("getRow", "isLast", "isFirst", "isAfterLast", "isBeforeFirst", "wasNull")),
                rows.call(pick("getType", "getConcurrency", "getFetchSize", "getWarnings", "getStatement", "isClosed")),
                rows.call(pick("getInt", "getString", "getBigDecimal"), pick(0, 2, 9, "id", "absent")),
                rows.call("setFetchSize", pick(-1, 1, 3)),
                rows.call("getMetaData").into(COLUMNS),
                rows.call("close")));
        add(pick(rows.call("getString", 1), rows.call("isClosed"), COLUMNS.call("getColumnLabel", pick(1, 2, 9))));
    }

    private void update() {
        add(CONNECTION
                .call("createStatement", ResultSet.TYPE_SCROLL_INSENSITIVE, ResultSet.CONCUR_UPDATABLE)
                .into(STATEMENT));
        add(STATEMENT.call("executeQuery", ALL_ITEMS).into(ROWS), ROWS.call("absolute", random.nextInt(5)));
        switch (random.nextInt(3)) {
            case 0 -> add(ROWS.call("deleteRow"));
            case 1 -> {
                add(ROWS.call("updateInt", 3, number()));
                add(
                        ROWS.call(pick("updateRow", "updateRow", "cancelRowUpdates", "refreshRow")),
                        ROWS.call("getInt", 3));
            }
            default -> {
                add(ROWS.call("moveToInsertRow"), ROWS.call("updateInt", 1, number()));
                add(ROWS.call("updateInt", "amount", 7), ROWS.call("insertRow"), ROWS.call("moveToCurrentRow"));
            }
        }
    }

    private void endOrSwitch() {
        add(pick(
                CONNECTION.call("commit"),
                CONNECTION.call("commit"),
                CONNECTION.call("rollback"),
                CONNECTION.call("setAutoCommit", random.nextBoolean()),
                CONNECTION.call("getAutoCommit")));
    }

    private void savepoint() {
        Slot slot = pick(SAVEPOINT, OTHER_SAVEPOINT);
        if (!oneIn(4)) {
            add(pick(CONNECTION.call("setSavepoint"), CONNECTION.call("setSavepoint", "named"))
                    .into(slot));
            execute();
        }
        add(pick(
                CONNECTION.call("rollback", slot),
                CONNECTION.call("rollback", slot),
                CONNECTION.call("releaseSavepoint", slot),
                slot.call("getSavepointName")));
    }

    private void connectionState() {
        int isolation = pick(Connection.TRANSACTION_READ_COMMITTED, Connection.TRANSACTION_SERIALIZABLE, 77);
        int holdability = pick(ResultSet.HOLD_CURSORS_OVER_COMMIT, ResultSet.CLOSE_CURSORS_AT_COMMIT, 77);
        switch (random.nextInt(8)) {
            case 0 -> add(CONNECTION.call("setReadOnly", random.nextBoolean()));
            case 1 -> add(CONNECTION.call("setTransactionIsolation", isolation));
            case 2 -> add(CONNECTION.call("setHoldability", holdability));
            case 3 -> add(CONNECTION.call("setSchema", pick("public", "PUBLIC")));
            case 4 -> add(CONNECTION.call("setClientInfo", "ApplicationName", "n" + number()));
            case 5 -> add(CONNECTION.call("nativeSQL", "SELECT {fn ucase('a')}"));
            // MySQL's driver answers a negative timeout by breaking its connection, which Rideout then replaces.
            case 6 ->
                add(
                        deterministic
                                ? CONNECTION.call("isClosed")
                                : CONNECTION.call("isValid", pick(engine == Engine.MYSQL ? 1 : -1, 0, 5)));
            default -> add(CONNECTION.call("clearWarnings"));
        }
        add(CONNECTION.call(pick("isReadOnly", "getTransactionIsolation", "getHoldability", "getSchema")));
        add(pick(
                CONNECTION.call(pick("getCatalog", "getWarnings", "getNetworkTimeout", "getTypeMap")),
                CONNECTION.call("getClientInfo", "ApplicationName")));
    }

    private void statementState(Slot slot) {
        add(pick(
                slot.call(pick("setMaxRows", "setFetchSize"), pick(-1, 0, 2, 3)),
                slot.call("setQueryTimeout", pick(-1, 0, 100)),
                slot.call("setLargeMaxRows", 4L),
                slot.call("setMaxFieldSize", pick(0, 1)),
                slot.call(pick("setEscapeProcessing", "setPoolable"), random.nextBoolean()),
                slot.call(pick("close", "closeOnCompletion", "cancel")),
                slot.call(pick("clearWarnings", "clearBatch", "getMoreResults")),
                slot.call("executeUpdate", sql(WRITES)),
                slot.call(pick("getResultSet", "getGeneratedKeys")).into(OTHER_ROWS)));
        add(slot.call(pick("getMaxRows", "getFetchSize", "getQueryTimeout", "getUpdateCount", "getResultSetType")));
        add(slot.call(pick("isClosed", "getConnection", "isPoolable", "isCloseOnCompletion", "getWarnings")));
    }

    private void metadata() {
        switch (random.nextInt(3)) {
            case 0 -> {
                add(PREPARED.call("getParameterMetaData").into(PARAMETERS), PARAMETERS.call("getParameterCount"));
                add(PARAMETERS.call("getParameterTypeName", pick(1, 9)));
            }
            case 1 -> {
                add(pick(PREPARED, ROWS).call("getMetaData").into(COLUMNS));
                add(COLUMNS.call(pick("getColumnTypeName", "getTableName", "isNullable", "isAutoIncrement"), 1));
            }
            default -> {
                add(CONNECTION.call("getMetaData").into(METADATA));
                add(METADATA.call(pick("getConnection", "getDatabaseProductName", "getUserName", "getDriverName")));
                String table = pick("item", "ITEM", "extra", "EXTRA");
                add(pick(
                                METADATA.call("getColumns", null, null, table, "%"),
                                METADATA.call("getPrimaryKeys", null, null, table))
                        .into(CATALOG_ROWS));
                add(CATALOG_ROWS.call("next"), CATALOG_ROWS.call("getString", "COLUMN_NAME"));
            }
        }
    }

    private void useAfterClose() {
        add(CONNECTION.call("close"), CONNECTION.call("isClosed"), CONNECTION.call("isValid", 1));
        statementState(pick(STATEMENT, PREPARED));
        execute();
        read(pick(ROWS, OTHER_ROWS));
        endOrSwitch();
        connectionState();
        add(CONNECTION.call("createStatement").into(STATEMENT), CONNECTION.call("close"));
    }

    private String sql(List<String> templates) {
        String sql = templates.get(random.nextInt(templates.size()));
        while (sql.contains("#")) {
            sql = sql.replaceFirst("#", String.valueOf(number()));
        }
        return sql;
    }

    private int number() {
        return random.nextInt(1, 20);
    }

    private boolean oneIn(int n) {
        return random.nextInt(n) == 0;
    }

    @SafeVarargs
    private <T> T pick(T... choices) {
        return choices[random.nextInt(choices.length)];
    }

    private void add(Call... more) {
        calls.addAll(List.of(more));
    }
}
