package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.text;
import static org.assertj.core.api.Assertions.assertThat;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.time.LocalDate;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.postgresql.util.PGobject;

/** Parameters of PostgreSQL's own kinds, whose contents the application changes once it has sent them. */
class PostgresValuesTest extends OutageTest {
    private static final String NOTES = "SELECT string_agg(note, ' ' ORDER BY op) FROM ledger";

    /** Keeps its caller's array, as the types of some extensions do. */
    private static final class Vector extends PGobject {
        private final int[] numbers;

        Vector(int[] numbers) {
            this.numbers = numbers;
            setType("text");
        }

        @Override
        public String getValue() {
            return Arrays.toString(numbers);
        }
    }

    @Override
    Vendor vendor() {
        return Vendors.POSTGRESQL;
    }

    @Test
    void anArrayOfDatesIsReplayedAsItWas() throws Exception {
        Connection connection = begin();
        PreparedStatement insert = connection.prepareStatement("INSERT INTO ledger (op, note) VALUES (?, (?)[1])");
        LocalDate[] buffer = new LocalDate[1];
        for (int day = 1; day <= 2; day++) {
            buffer[0] = LocalDate.of(2020, 1, day);
            insert.setInt(1, day);
            insert.setArray(2, connection.createArrayOf("date", buffer));
            insert.executeUpdate();
        }

        loseConnections();
        connection.commit();

        assertThat(text(direct(), NOTES)).isEqualTo("2020-01-01 2020-01-02");
    }

    @Test
    void anExtensionsObjectIsReplayedAsItWas() throws Exception {
        Connection connection = begin();
        PreparedStatement insert = connection.prepareStatement("INSERT INTO ledger (op, note) VALUES (?, ?)");
        int[] buffer = new int[1];
        for (int row = 1; row <= 2; row++) {
            buffer[0] = row;
            insert.setInt(1, row);
            insert.setObject(2, new Vector(buffer));
            insert.addBatch();
        }
        insert.executeBatch();

        loseConnections();
        connection.commit();

        assertThat(text(direct(), NOTES)).isEqualTo("[1] [2]");
    }
}
