package dev.rideout.jdbc.dialect.mysql;

import dev.rideout.jdbc.dialect.KeyKeeper;
import dev.rideout.jdbc.dialect.Queries;
import dev.rideout.jdbc.dialect.SeenKeys;
import dev.rideout.jdbc.sql.Insert;
import dev.rideout.jdbc.sql.NextValue;
import dev.rideout.jdbc.sql.Rewrite;
import dev.rideout.jdbc.sql.Token;
import dev.rideout.jdbc.sql.Tokens;
import java.math.BigInteger;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Keeps AUTO_INCREMENT keys through {@code insert_id}, and writes a batch's keys or a sequence's value into the SQL. */
final class MysqlKeys implements KeyKeeper {
    private final Client client;
    private final MysqlGrammar grammar;

    /** A table's AUTO_INCREMENT column, and the next value that it will get. */
    private record Counter(String column, int ordinal, BigInteger next) {
        boolean hasPassed(long key) {
            return next.compareTo(BigInteger.valueOf(key)) > 0;
        }
    }

    MysqlKeys(Client client, MysqlGrammar grammar) {
        this.client = client;
        this.grammar = grammar;
    }

    @Override
    public @Nullable Plan keep(Connection connection, Tokens statement, SeenKeys seen, int entries)
            throws SQLException {
        Insert insert = Insert.parse(statement);
        NextValue next = NextValue.parse(statement);
        try {
            return insert != null
                    ? insert(connection, statement, insert, seen, entries)
                    : next != null ? nextValue(connection, statement, next, seen.only()) : null;
        } catch (SQLException e) {
            if (e.getErrorCode() == Errors.TABLE_DENIED) {
                return null;
            }
            throw e;
        }
    }

    /** A BEFORE trigger can fill the column itself. The value would then wait for whichever INSERT came next. */
    @Override
    public boolean usedUp(Connection connection) throws SQLException {
        return Queries.test(connection, "SELECT @@insert_id = 0 LIMIT 1");
    }

    private @Nullable Plan insert(Connection connection, Tokens statement, Insert insert, SeenKeys seen, int entries)
            throws SQLException {
        Counter counter = counter(connection, insert.table());
        if (counter == null || insert.rows().isEmpty()) {
            return null;
        }
        int position = insert.position(counter.column(), counter.ordinal());
        if (position >= 0 && !insert.allSay(position, "null") && !insert.allSay(position, "default")) {
            return null;
        }
        if (entries > 0) {
            List<Long> keys = seen.column(SeenKeys.GENERATED, entries);
            boolean fits =
                    position < 0 && insert.rowCount() == 1 && insert.columns().size() > 2;
            if (!fits || keys.isEmpty() || !counter.hasPassed(Collections.max(keys))) {
                return null;
            }
            // The batch will draw nothing, and an earlier statement's key mustn't pass for its own.
            client.send(connection, "SET last_insert_id = 0");
            return batch(statement, insert, counter, keys);
        }
        // A statement that lists its rows draws their keys in one run, so the first key gives the rest.
        Long first = seen.first(SeenKeys.GENERATED);
        first = first != null ? first : seen.first(counter.column().toLowerCase(Locale.ROOT));
        long step = Queries.one(connection, "SELECT @@auto_increment_increment LIMIT 1", row -> row.getLong(1));
        if (first == null || first == 0 || !counter.hasPassed(first + step * (insert.rowCount() - 1))) {
            return null;
        }
        client.send(connection, "SET insert_id = " + first);
        return Plan.of(statement.text(), true);
    }

    private static Plan batch(Tokens statement, Insert insert, Counter counter, List<Long> keys) {
        String sql = new Rewrite(statement)
                .insertBefore(last(insert.columns()), ", " + MysqlGrammar.quote(counter.column()))
                .insertBefore(last(insert.rows().get(0)), ", ?")
                .result();
        return new Plan(sql, statement.parameterCount() + 1, keys, false);
    }

    private static Token last(Tokens tokens) {
        return tokens.get(tokens.size() - 1);
    }

    /** Read from SHOW CREATE TABLE, since MySQL serves the information schema's counters from a cache. */
    private @Nullable Counter counter(Connection connection, Tokens table) throws SQLException {
        Tokens create = grammar.tokens(
                Queries.one(connection, "SHOW CREATE TABLE " + table.text(), row -> row.getString(2)), true);
        int open = create.indexOf("(");
        Tokens options = create.from(create.closing(open));
        int at = options.indexOf("auto_increment", "=");
        if (!create.matches(0, "create", "table") || at < 0) {
            return null;
        }
        int ordinal = 0;
        for (Tokens column : create.items(open)) {
            if (column.contains("auto_increment")) {
                return new Counter(
                        column.get(0).text(),
                        ordinal,
                        new BigInteger(options.get(at + 2).text()));
            }
            ordinal += column.contains("invisible") ? 0 : 1;
        }
        return null;
    }

    private static @Nullable Plan nextValue(Connection connection, Tokens statement, NextValue next, List<Long> value)
            throws SQLException {
        // On MySQL, nextval could only be a stored function.
        if (value.isEmpty()
                || !Client.isMariaDb(connection)
                || !Queries.test(
                        connection,
                        "SELECT cycle_option = 0 AND increment >= 0 AND next_not_cached_value > ? FROM "
                                + next.sequence().text() + " LIMIT 1",
                        value.get(0))) {
            return null;
        }
        String constant = MysqlDiagnostics.bigint(value.get(0))
                + (next.aliased()
                        ? " "
                        : " AS " + MysqlGrammar.quote(next.call().text()));
        return Plan.of(new Rewrite(statement).replace(next.call(), constant).result(), false);
    }
}
