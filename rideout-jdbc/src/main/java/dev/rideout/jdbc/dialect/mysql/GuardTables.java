package dev.rideout.jdbc.dialect.mysql;

import dev.rideout.jdbc.dialect.Guard;
import dev.rideout.jdbc.dialect.Ticket;
import dev.rideout.jdbc.install.MysqlInstaller;
import java.util.List;

/**
 * The guard's two tables in one database. They may stand among the application's, so their names say whose they are.
 *
 * @param forcesRows whether the server's log is MIXED. Writes to the tables then make it use rows, which a replica filters
 *     by their table. A statement would be filtered by whichever database the application has in use
 */
record GuardTables(String database, boolean forcesRows) {
    static final String MARKERS = "rideout_commit_guard";
    static final String FORMAT = "rideout_guard_format";

    /**
     * The server's time in milliseconds. Only SYSDATE moves within a statement and ignores SET timestamp, but it is local
     * time, in which an hour can come twice. So it is taken as an offset from the statement's start wherever that is near.
     */
    static final String NOW = "FLOOR(1000 * IF(ABS(TIMESTAMPDIFF(SECOND, NOW(6), SYSDATE(6))) < 60, @@timestamp"
            + " + TIMESTAMPDIFF(MICROSECOND, NOW(6), SYSDATE(6)) / 1000000, UNIX_TIMESTAMP(SYSDATE(6))))";

    /** A ticket's connection id as a constant. */
    static String key(Ticket ticket) {
        return "X'" + ticket.connection().toString().replace("-", "") + "'";
    }

    /** The first three columns of a ticket's row. */
    static String values(Ticket ticket) {
        return key(ticket) + ", " + ticket.sequence() + ", " + ticket.issuedMillis();
    }

    String quoted() {
        return MysqlInstaller.quote(database);
    }

    String markers() {
        return quoted() + "." + MARKERS;
    }

    String format() {
        return quoted() + "." + FORMAT;
    }

    /** Zero. The server can't log a statement that calls USER(), so it logs the rows. */
    String zero() {
        return forcesRows ? "0 * LENGTH(USER())" : "0";
    }

    String update(String assignments) {
        return "UPDATE " + format() + " SET " + assignments + " WHERE only_row = 1 + " + zero();
    }

    /**
     * Marks the guard as installed, unless it is.
     *
     * @param id twelve hex digits; empty to draw them
     */
    String firstRow(String id) {
        String drawn = id.isEmpty() ? "LEFT(SHA2(CONCAT(RAND(), NOW(6)), 256), 12)" : "'" + id + "'";
        return """
                INSERT INTO %s
                    VALUES (TRUE, %s, %s,
                            CEIL(@@timestamp * 1000), CEIL(@@timestamp * 1000) + %s)
                    ON DUPLICATE KEY UPDATE only_row = TRUE""".formatted(format(), Guard.FORMAT, drawn, zero());
    }

    /** DDL isn't transactional here, so each step can be run twice. */
    static List<String> create(String prefix) {
        return List.of("""
                CREATE TABLE IF NOT EXISTS %s (
                    connection_id BINARY(16) NOT NULL,
                    seq BIGINT NOT NULL,
                    issued_ms BIGINT NOT NULL,
                    committed BOOLEAN NOT NULL,
                    fences INT NOT NULL,
                    PRIMARY KEY (connection_id, seq)) ENGINE = InnoDB""".formatted(prefix + MARKERS), """
                CREATE TABLE IF NOT EXISTS %s (
                    only_row BOOLEAN PRIMARY KEY,
                    version INT NOT NULL,
                    installation CHAR(12) CHARACTER SET ascii NOT NULL,
                    complete_since_ms BIGINT NOT NULL,
                    swept_ms BIGINT NOT NULL) ENGINE = InnoDB""".formatted(prefix + FORMAT));
    }
}
