package dev.rideout.outbox.store;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Runs statements on one connection. A {@code long[]} argument stands for {@code {in}}, as in {@code seq {in}}, and a
 * null argument is text.
 */
public record Sql(Connection connection, Schema schema) {
    /** Reads the row that a result set stands on. */
    public interface Reader<T> {
        T read(ResultSet row) throws SQLException;
    }

    public Dialect dialect() {
        return schema.dialect();
    }

    /** The same connection, for the tables of another schema. */
    Sql in(String otherSchema) {
        return new Sql(connection, new Schema(dialect(), otherSchema, schema.encoding()));
    }

    /** The schema's tables that this login may see, in lower case. */
    List<String> tables() throws SQLException {
        return list(
                "SELECT LOWER(table_name) FROM information_schema.tables WHERE {table_schema} = ?",
                row -> row.getString(1),
                schema.name());
    }

    public void execute(String template) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute(schema.expand(template));
        }
    }

    void executeAll(List<String> templates) throws SQLException {
        for (String template : templates) {
            execute(template);
        }
    }

    public int update(String template, @Nullable Object... arguments) throws SQLException {
        try (PreparedStatement statement = prepare(template, arguments)) {
            return statement.executeUpdate();
        }
    }

    /** Runs a statement once for each list of arguments. */
    public void batch(String template, List<@Nullable Object[]> rows) throws SQLException {
        if (rows.size() == 1) {
            update(template, rows.get(0));
        } else if (!rows.isEmpty()) {
            try (PreparedStatement statement = connection.prepareStatement(schema.expand(template))) {
                for (@Nullable Object[] row : rows) {
                    bind(statement, Arrays.asList(row));
                    statement.addBatch();
                }
                statement.executeBatch();
            }
        }
    }

    /**
     * Deletes rows by the last column of their primary key, and touches no other row.
     *
     * @param rest a condition on the key's other columns, or {@code TRUE}
     */
    public void delete(String table, String rest, String column, long[] keys) throws SQLException {
        if (keys.length == 0) {
            return;
        }
        String name = "{schema}." + table;
        if (dialect() == Dialect.MYSQL) {
            // Given a list, MySQL may scan the table whatever the hint says, and wait for rows not yet committed.
            update("""
                    DELETE %1$s FROM JSON_TABLE(?, '$[*]' COLUMNS (n BIGINT PATH '$')) listed
                    STRAIGHT_JOIN %1$s {by_primary} ON %2$s AND %3$s = listed.n""".formatted(name, rest, column), Arrays.toString(keys));
        } else if (dialect() == Dialect.H2) {
            // H2 would use only the key's first column, and read all the rows under it.
            batch(
                    "DELETE FROM " + name + " WHERE " + rest + " AND " + column + " = ?",
                    Arrays.stream(keys)
                            .mapToObj(key -> new @Nullable Object[] {key})
                            .toList());
        } else {
            updateEach("DELETE FROM " + name + " WHERE " + rest + " AND ", column, keys);
        }
    }

    /** Runs a statement on the rows with these keys, perhaps in parts. The template ends where their condition goes. */
    void updateEach(String template, String column, long[] keys, Object... arguments) throws SQLException {
        Stretch.Split split =
                dialect() == Dialect.POSTGRESQL ? Stretch.split(keys) : new Stretch.Split(List.of(), keys);
        for (Stretch stretch : split.stretches()) {
            update(template + Stretch.condition(column), joined(arguments, stretch.arguments()));
        }
        if (split.scattered().length > 0) {
            update(template + column + " {in}", joined(arguments, List.of(split.scattered())));
        }
    }

    private static Object[] joined(Object[] first, List<?> rest) {
        return Stream.concat(Arrays.stream(first), rest.stream()).toArray();
    }

    public <T> List<T> list(String template, Reader<T> reader, @Nullable Object... arguments) throws SQLException {
        try (PreparedStatement statement = prepare(template, arguments);
                ResultSet rows = statement.executeQuery()) {
            List<T> found = new ArrayList<>();
            while (rows.next()) {
                found.add(reader.read(rows));
            }
            return found;
        }
    }

    /** The first row's first column, if there is a row. NULL reads as 0. */
    public Optional<Long> number(String template, @Nullable Object... arguments) throws SQLException {
        return list(template, row -> row.getLong(1), arguments).stream().findFirst();
    }

    /** The first row's first column. NULL and no row read as the empty text. */
    public String text(String template, @Nullable Object... arguments) throws SQLException {
        return list(template, row -> Objects.toString(row.getString(1), ""), arguments).stream()
                .findFirst()
                .orElse("");
    }

    private PreparedStatement prepare(String template, @Nullable Object[] arguments) throws SQLException {
        List<@Nullable Object> values = new ArrayList<>();
        String text = template;
        for (Object argument : arguments) {
            if (argument instanceof long[] numbers) {
                text = text.replace("{in}", in(numbers, values));
            } else {
                values.add(argument);
            }
        }
        PreparedStatement statement = connection.prepareStatement(schema.expand(text));
        try {
            bind(statement, values);
            return statement;
        } catch (SQLException e) {
            statement.close();
            throw e;
        }
    }

    private String in(long[] numbers, List<@Nullable Object> values) {
        if (dialect() == Dialect.POSTGRESQL) {
            values.add(Arrays.stream(numbers).mapToObj(Long::toString).collect(Collectors.joining(",", "{", "}")));
            return "= ANY ((SELECT CAST(CAST(? AS TEXT) AS BIGINT[]))::BIGINT[])";
        }
        // Rounded up to a power of two, so that statement caches see few different texts.
        int places = Integer.highestOneBit(2 * numbers.length - 1);
        for (int i = 0; i < places; i++) {
            values.add(numbers[Math.min(i, numbers.length - 1)]);
        }
        return "IN (" + "?, ".repeat(places - 1) + "?)";
    }

    private void bind(PreparedStatement statement, List<@Nullable Object> values) throws SQLException {
        int index = 0;
        for (Object value : values) {
            if (value == null) {
                statement.setNull(++index, Types.VARCHAR);
            } else if (value instanceof Text.ErrorText error) {
                statement.setString(++index, schema.encoding().escape(error.text()));
            } else {
                statement.setObject(++index, value);
            }
        }
    }
}
