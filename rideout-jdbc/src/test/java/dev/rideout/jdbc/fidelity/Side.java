package dev.rideout.jdbc.fidelity;

import dev.rideout.testkit.Account;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;

/**
 * One driver, with a database of its own.
 *
 * @param observer a connection of the vendor's, in autocommit and past any proxy, which sees what was committed
 */
record Side(Engine engine, String database, String url, Account account, Connection observer) {
    static final String NO_ERROR = "no error";
    private static final List<String> TABLES = List.of("item", "note", "extra");

    Connection connect(Map<String, String> settings) throws SQLException {
        Properties properties = new Properties();
        properties.putAll(settings);
        properties.setProperty("user", account.name());
        properties.setProperty("password", account.password());
        return DriverManager.getConnection(url, properties);
    }

    Side at(String otherUrl) {
        return new Side(engine, database, otherUrl, account, observer);
    }

    /** Leaves items 1 to 6, no notes, and no table {@code extra}. */
    void reset() throws SQLException {
        try (Statement statement = observer.createStatement()) {
            statement.addBatch("DROP TABLE IF EXISTS item, note, extra CASCADE");
            statement.addBatch("CREATE TABLE item (id INT PRIMARY KEY, name VARCHAR(8), amount INT NOT NULL)");
            statement.addBatch("CREATE TABLE note (id " + engine.sql.identity() + " PRIMARY KEY, body VARCHAR(8))");
            statement.addBatch("INSERT INTO item VALUES "
                    + "(1, 'a', 10), (2, 'b', 20), (3, NULL, 30), (4, 'd', 40), (5, 'e', 50), (6, 'f', 60)");
            statement.executeBatch();
        }
    }

    /** The committed rows of each table. */
    String contents() throws SQLException {
        List<String> tables = new ArrayList<>();
        for (String table : TABLES) {
            try {
                tables.add(table + query(observer, "SELECT * FROM " + table + " ORDER BY id"));
            } catch (SQLException e) {
                if (!e.getSQLState().startsWith("42")) {
                    throw e;
                }
            }
        }
        return String.join(" ", tables);
    }

    /** The rows of a query, each with a colon between its columns. */
    static List<String> query(Connection connection, String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            return rows(statement.executeQuery(sql));
        }
    }

    static List<String> rows(ResultSet results) throws SQLException {
        List<String> rows = new ArrayList<>();
        while (results.next()) {
            List<String> columns = new ArrayList<>();
            for (int i = 1; i <= results.getMetaData().getColumnCount(); i++) {
                columns.add(results.getString(i));
            }
            rows.add(String.join(":", columns));
        }
        return rows;
    }

    static List<String> warnings(SQLWarning first) {
        List<String> warnings = new ArrayList<>();
        for (SQLWarning warning = first; warning != null; warning = warning.getNextWarning()) {
            warnings.add(warning.getSQLState() + " " + warning.getMessage());
        }
        return warnings;
    }

    static void execute(Connection connection, String... statements) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            for (String sql : statements) {
                statement.execute(sql);
            }
        }
    }

    interface Work {
        void run() throws SQLException;
    }

    /** The SQLState with which some work fails. */
    static String stateOf(Work work) {
        try {
            work.run();
            return NO_ERROR;
        } catch (SQLException e) {
            return String.valueOf(e.getSQLState());
        }
    }
}
