package dev.rideout.jdbc.dialect.postgresql;

import dev.rideout.jdbc.dialect.KeyKeeper;
import dev.rideout.jdbc.dialect.Queries;
import dev.rideout.jdbc.dialect.SeenKeys;
import dev.rideout.jdbc.sql.Insert;
import dev.rideout.jdbc.sql.NextValue;
import dev.rideout.jdbc.sql.Rewrite;
import dev.rideout.jdbc.sql.Token;
import dev.rideout.jdbc.sql.Tokens;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Keeps keys on PostgreSQL by writing them into the statement in place of the sequence's next value. */
final class PostgresKeys implements KeyKeeper {
    /** Each column, with the sequence that fills it by default, if that is all that its default does. */
    private static final String COLUMNS = """
            SELECT a.attname, quote_ident(a.attname), row_number() OVER (ORDER BY a.attnum) - 1,
                   CASE WHEN a.attidentity <> '' THEN pg_get_serial_sequence(a.attrelid::regclass::text, a.attname)
                        ELSE substring(pg_get_expr(d.adbin, d.adrelid) FROM '^nextval[(]''([^'']*)''::regclass[)]$') END
            FROM pg_catalog.pg_attribute a
            LEFT JOIN pg_catalog.pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
            WHERE a.attrelid = to_regclass(?) AND a.attnum > 0 AND NOT a.attisdropped""";

    /** The sequence only counts upwards and, as far as this role may look, nobody has set it back. */
    private static final String HAS_PASSED = """
            SELECT EXISTS (SELECT FROM pg_catalog.pg_sequence
                           WHERE seqrelid = to_regclass(?) AND NOT seqcycle AND seqincrement > 0
                             AND CASE WHEN has_sequence_privilege(seqrelid, 'SELECT, USAGE')
                                      THEN pg_sequence_last_value(seqrelid) >= ? ELSE true END)""";

    private record Column(
            String name,
            String quoted,
            int ordinal,
            @Nullable String sequence) {}

    @Override
    public @Nullable Plan keep(Connection connection, Tokens statement, SeenKeys seen, int entries)
            throws SQLException {
        Insert insert = Insert.parse(statement);
        NextValue next = NextValue.parse(statement);
        Plan plan = insert != null
                ? insert(connection, statement, insert, seen, entries)
                : next != null ? nextValue(connection, statement, next, seen.only()) : null;
        if (plan != null) {
            // No key is drawn, so currval in a trigger would give an earlier row's. This makes it fail instead.
            Queries.execute(connection, "DISCARD SEQUENCES");
        }
        return plan;
    }

    private static @Nullable Plan nextValue(Connection connection, Tokens statement, NextValue next, List<Long> value)
            throws SQLException {
        Tokens name = next.sequence();
        boolean literal = name.get(0).type() == Token.Type.STRING
                && (name.size() == 1 || (name.size() == 3 && name.matches(1, "::", "regclass")));
        if (!literal || !hasPassed(connection, name.get(0).text(), value)) {
            return null;
        }
        String constant = "CAST(" + value.get(0) + " AS bigint)" + (next.aliased() ? " " : " AS nextval");
        return Plan.of(new Rewrite(statement).replace(next.call(), constant).result(), false);
    }

    private static @Nullable Plan insert(
            Connection connection, Tokens statement, Insert insert, SeenKeys seen, int entries) throws SQLException {
        if (entries > 0 && insert.rowCount() > 1) {
            return null;
        }
        List<Column> columns = Queries.list(
                connection,
                COLUMNS,
                row -> new Column(row.getString(1), row.getString(2), row.getInt(3), row.getString(4)),
                insert.table().text());
        for (Column column : columns) {
            String label = column.name().toLowerCase(Locale.ROOT);
            List<Long> keys = seen.column(label, Math.max(entries, insert.rowCount()));
            boolean unambiguous = columns.stream()
                            .filter(other -> other.name().equalsIgnoreCase(label))
                            .count()
                    == 1;
            Plan plan = column.sequence() != null && unambiguous && hasPassed(connection, column.sequence(), keys)
                    ? withKeys(statement, insert, column, keys, entries > 0)
                    : null;
            if (plan != null) {
                return plan;
            }
        }
        return null;
    }

    private static @Nullable Plan withKeys(
            Tokens statement, Insert insert, Column key, List<Long> keys, boolean batch) {
        String overriding = " OVERRIDING SYSTEM VALUE ";
        Rewrite rewrite = new Rewrite(statement);
        int position = insert.position(key.name(), key.ordinal());
        if (insert.rows().isEmpty()) {
            String value = batch ? "?" : keys.get(0).toString();
            rewrite.replace(insert.values(), " (" + key.quoted() + ")" + overriding + "VALUES (" + value + ")");
        } else if (position < 0 ? insert.columns().size() == 0 : batch || !insert.allSay(position, "default")) {
            return null;
        } else {
            rewrite.insertBefore(insert.values().get(0), overriding);
            if (position < 0) {
                rewrite.insertBefore(last(insert.columns()), ", " + key.quoted());
            }
            for (int i = 0; i < insert.rows().size(); i++) {
                Tokens row = insert.rows().get(i);
                String value = batch ? "?" : keys.get(i).toString();
                if (position < 0) {
                    rewrite.insertBefore(last(row), ", " + value);
                } else {
                    rewrite.replace(row.items(0).get(position), value);
                }
            }
        }
        return batch
                ? new Plan(rewrite.result(), statement.parameterCount() + 1, keys, false)
                : Plan.of(rewrite.result(), false);
    }

    private static Token last(Tokens tokens) {
        return tokens.get(tokens.size() - 1);
    }

    private static boolean hasPassed(Connection connection, String sequence, List<Long> keys) throws SQLException {
        return !keys.isEmpty() && Queries.test(connection, HAS_PASSED, sequence, Collections.max(keys));
    }
}
