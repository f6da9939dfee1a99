package dev.rideout.jdbc.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.jdbc.Fixtures;
import dev.rideout.jdbc.dialect.Dialect;
import dev.rideout.testkit.DatabaseServer;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs generated SQL on a real server, and holds what the grammar says of it against what it did there. */
class SqlFuzzTest {
    private static final long SEED = Long.getLong("fuzz.seed", 1);
    private static final int STATEMENTS = 600 * Integer.getInteger("fuzz.scale", 1);

    private record Snapshot(String data, String state) {}

    private record Outcome(boolean wrote, boolean setState) {
        /** More than "no plain read": a write must be guarded, and state must be restored or known to be lost. */
        boolean belies(SqlProfile profile) {
            boolean knowsOfState = profile.has(Trait.HOLDS_STATE)
                    || profile.has(Trait.OPAQUE_STATE)
                    || !profile.changes().isEmpty();
            return (wrote && !profile.effect().atLeast(Effect.WRITE)) || (setState && !knowsOfState);
        }
    }

    private final List<String> missed = new ArrayList<>();
    private int valid;
    private int wrote;
    private int setState;
    private int plainReads;
    private int plantedWrites;
    private int plantedStates;

    static List<Subject> subjects() {
        return Fixtures.chosen(List.of(Subject.POSTGRESQL, Subject.MARIADB, Subject.H2));
    }

    @ParameterizedTest
    @MethodSource("subjects")
    @Timeout(value = 1, unit = TimeUnit.HOURS)
    void whatWritesOrSetsStateOnTheServerIsNeverAPlainRead(Subject subject) throws SQLException {
        try (DatabaseServer server = subject.launcher().get();
                Connection connection = DriverManager.getConnection(
                        server.url() + subject.parameters(),
                        server.admin().name(),
                        server.admin().password());
                Statement statement = connection.createStatement()) {
            run(
                    statement,
                    List.of("CREATE TABLE t (id INT PRIMARY KEY, n INT)", "CREATE SEQUENCE s " + noCache(subject)));
            run(statement, subject.setUp());
            SqlGenerator generator = new SqlGenerator(subject, new Random(SEED));
            for (String mode : subject.modes()) {
                fuzz(subject, mode, generator, statement);
            }
        }
        System.out.printf(
                "fuzz: %s: %d statements, %d valid, %d plain reads, %d wrote, %d set state, %d misclassified;"
                        + " planted faults caught %d and %d times%n",
                subject, STATEMENTS, valid, plainReads, wrote, setState, missed.size(), plantedWrites, plantedStates);

        assertThat(missed.stream()
                        .sorted(Comparator.comparingInt(String::length))
                        .limit(40)
                        .collect(Collectors.joining("\n")))
                .as("the shortest that were misclassified, with seed %d", SEED)
                .isEmpty();
        assertThat(List.of(plainReads, wrote, setState)).allMatch(count -> count > STATEMENTS / 50);
        assertThat(List.of(plantedWrites, plantedStates)).allMatch(count -> count > 0);
    }

    private static String noCache(Subject subject) {
        return subject.equals(Subject.MARIADB) ? "NOCACHE" : "";
    }

    private void fuzz(Subject subject, String mode, SqlGenerator generator, Statement statement) throws SQLException {
        Dialect dialect = subject.vendor().dialect();
        Grammar grammar = dialect.grammar();
        Snapshot before = reset(subject, mode, statement);
        boolean backslashes = dialect.backslashEscapes(statement.getConnection());
        for (int i = 0; i < STATEMENTS / subject.modes().size(); i++) {
            String sql = generator.next();
            SqlProfile profile = grammar.profile(sql, backslashes);
            boolean accepted = accepts(statement, sql);
            Snapshot after = probe(subject, statement);
            Outcome outcome = new Outcome(
                    !after.data().equals(before.data()), !after.state().equals(before.state()));
            if (outcome.belies(profile)) {
                missed.add(
                        "%s [%s] %s %s %s".formatted(visible(sql), mode, outcome, profile.effect(), profile.traits()));
            } else {
                // Two planted faults: a grammar that takes a sequence for arithmetic, and one that overlooks state.
                plantedWrites +=
                        count(outcome.belies(grammar.profile(sql.replaceAll("(?i)nextval", "abs"), backslashes)));
                plantedStates += count(
                        outcome.belies(grammar.profile(sql.replaceAll("(?i)pg_advisory_lock|:=", "abs"), backslashes)));
            }
            valid += count(accepted);
            plainReads += count(accepted && profile.effect() == Effect.READ && profile.suitsReplica());
            wrote += count(outcome.wrote());
            setState += count(outcome.setState());
            if (!after.equals(before)) {
                before = reset(subject, mode, statement);
            }
        }
    }

    private static boolean accepts(Statement statement, String sql) {
        try {
            boolean rows = statement.execute(sql);
            while (rows || statement.getUpdateCount() >= 0) {
                rows = statement.getMoreResults();
            }
            return true;
        } catch (SQLException | IndexOutOfBoundsException e) {
            // A driver's own reader of JDBC escapes may run off the end of the text.
            return false;
        }
    }

    private static Snapshot reset(Subject subject, String mode, Statement statement) throws SQLException {
        run(statement, subject.reset());
        run(statement, List.of(mode, "DELETE FROM t", "INSERT INTO t VALUES (1, 1)"));
        return probe(subject, statement);
    }

    private static Snapshot probe(Subject subject, Statement statement) throws SQLException {
        try (ResultSet row = statement.executeQuery(subject.probe())) {
            row.next();
            return new Snapshot(row.getString(1), row.getString(2));
        }
    }

    private static void run(Statement statement, List<String> script) throws SQLException {
        for (String sql : script) {
            statement.execute(sql);
        }
    }

    private static int count(boolean happened) {
        return happened ? 1 : 0;
    }

    private static String visible(String sql) {
        return sql.chars()
                .mapToObj(c -> c < ' ' || c > '~' ? "<%x>".formatted(c) : Character.toString(c))
                .collect(Collectors.joining());
    }
}
