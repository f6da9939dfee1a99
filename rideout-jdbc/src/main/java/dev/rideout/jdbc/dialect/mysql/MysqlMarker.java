package dev.rideout.jdbc.dialect.mysql;

import dev.rideout.jdbc.dialect.Fault;
import dev.rideout.jdbc.dialect.Guard;
import dev.rideout.jdbc.dialect.Guard.Receipt;
import dev.rideout.jdbc.dialect.Marker;
import dev.rideout.jdbc.dialect.Ticket;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Wrapper;
import java.util.EnumMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * On MariaDB the marker and the COMMIT are one block. Parsing that costs the server more than running it, so it is
 * prepared there if it can be. MySQL has no blocks, and takes two round trips.
 */
final class MysqlMarker implements Marker {
    static final String STALE_TICKET = "RD001";

    /** This test can't be a part of the marker's INSERT, which a replica may run again from the binary log. */
    private static final String REFUSE_IF_READ_ONLY =
            "IF " + MysqlServers.READ_ONLY + " THEN SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = " + Errors.OPTION_PREVENTS
                    + ", MESSAGE_TEXT = 'The server is read-only'; END IF; ";

    private enum Ending {
        COMMIT("COMMIT"),
        /** The driver sees the mode in the reply, and so has nothing left to send. */
        RESUME_AUTOCOMMIT("COMMIT; SET autocommit = 1");

        final String sql;

        Ending(String sql) {
            this.sql = sql;
        }
    }

    private final Client client;
    private final Connection connection;
    private final GuardTables tables;
    private final Guard.Site site;
    private final boolean hasBlocks;
    private final Map<Ending, PreparedStatement> blocks = new EnumMap<>(Ending.class);
    private boolean prepares;

    MysqlMarker(Client client, Connection connection, GuardTables tables, Guard.Site site) throws SQLException {
        this.client = client;
        this.connection = connection;
        this.tables = tables;
        this.site = site;
        this.hasBlocks = Client.isMariaDb(connection);
        // A pooler may send each transaction to another backend.
        this.prepares = !site.pooled();
    }

    @Override
    public Receipt commit(Ticket ticket, Work work, Wrapper committer) throws SQLException {
        try {
            if (hasBlocks) {
                // A pooler keeps track of the mode, and wouldn't see it change inside a block.
                boolean resumes = committer instanceof Statement && !site.pooled();
                runBlock(ticket, resumes ? Ending.RESUME_AUTOCOMMIT : Ending.COMMIT);
                return Receipt.MARKED;
            }
            client.send(connection, insert(GuardTables.values(ticket)));
        } catch (SQLException e) {
            if (e.getErrorCode() == Errors.READ_ONLY_TRANSACTION) {
                client.send(connection, "COMMIT");
                return Receipt.UNMARKED;
            }
            if (hasBlocks && Errors.classify(e) == Fault.CANCELLED) {
                // A block can be interrupted after its COMMIT has run.
                return Receipt.UNCONFIRMED;
            }
            throw e;
        }
        // Never sent along with the marker: it would run although the marker had failed.
        client.send(connection, "COMMIT");
        return Receipt.MARKED;
    }

    private void runBlock(Ticket ticket, Ending ending) throws SQLException {
        long deadline = ticket.issuedMillis() + Guard.COMMIT_WINDOW.toMillis();
        PreparedStatement block = prepared(ending);
        if (block == null) {
            client.send(connection, block(GuardTables.values(ticket), Long.toString(deadline), ending));
            return;
        }
        block.setBytes(
                1,
                ByteBuffer.allocate(16)
                        .putLong(ticket.connection().getMostSignificantBits())
                        .putLong(ticket.connection().getLeastSignificantBits())
                        .array());
        block.setLong(2, ticket.sequence());
        block.setLong(3, ticket.issuedMillis());
        block.setLong(4, deadline);
        block.execute();
    }

    private @Nullable PreparedStatement prepared(Ending ending) throws SQLException {
        if (prepares && !blocks.containsKey(ending)) {
            PreparedStatement block = client.prepareOnServer(connection, block("?, ?, ?", "?", ending));
            if (block == null) {
                prepares = false;
            } else {
                blocks.put(ending, block);
            }
        }
        return blocks.get(ending);
    }

    /** The clock is read after the INSERT, which can only have missed a fence that was swept before then. */
    private String block(String ticket, String deadline, Ending ending) {
        return "BEGIN NOT ATOMIC " + (site.mustBeWritable() ? REFUSE_IF_READ_ONLY : "") + insert(ticket) + "; IF "
                + GuardTables.NOW + " > " + deadline + " THEN SIGNAL SQLSTATE '" + STALE_TICKET + "'; END IF; "
                + ending.sql + "; END";
    }

    private String insert(String ticket) {
        return "INSERT INTO " + tables.markers() + " VALUES (" + ticket + ", TRUE, " + tables.zero() + ")";
    }
}
