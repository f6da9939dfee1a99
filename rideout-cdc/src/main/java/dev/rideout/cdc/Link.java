package dev.rideout.cdc;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;

/** A plain connection to the writable server, for checks and for the slot. */
record Link(Address.Host host, Connection connection) implements AutoCloseable {
    /** The first column of each row. */
    List<String> list(String query, String... arguments) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(query)) {
            for (int i = 0; i < arguments.length; i++) {
                statement.setString(i + 1, arguments[i]);
            }
            List<String> values = new ArrayList<>();
            try (ResultSet rows = statement.executeQuery()) {
                while (rows.next()) {
                    values.add(String.valueOf(rows.getString(1)));
                }
            }
            return values;
        }
    }

    /** The first value, or the empty text. */
    String text(String query, String... arguments) throws SQLException {
        return list(query, arguments).stream().findFirst().orElse("");
    }

    boolean is(String query, String... arguments) throws SQLException {
        return List.of("t", "true", "1").contains(text(query, arguments));
    }

    void execute(String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }

    @Override
    public void close() {
        try {
            connection.close();
        } catch (SQLException e) {
            Follower.LOG.debug("A connection for CDC was broken already");
        }
    }
}
