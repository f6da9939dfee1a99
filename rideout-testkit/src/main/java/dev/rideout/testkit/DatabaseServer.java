package dev.rideout.testkit;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;

/**
 * A real database server in a child process, on a loopback port and in a temporary folder of its own. It asks for
 * passwords, and starts with one empty database, {@value #DATABASE}. The vendor's driver must be on the class path.
 *
 * <pre>{@code
 * try (DatabaseServer server = PostgresServer.launch()) {
 *     server.kill();
 *     server.start();
 *     server.connect().close();
 * }
 * }</pre>
 */
public interface DatabaseServer extends ServerProcess {
    /** The only address that private servers and proxies listen on. */
    String HOST = "127.0.0.1";

    /** The database that every server starts with. */
    String DATABASE = "app";

    /** What the server speaks, for a {@link FaultProxy}. */
    Protocol protocol();

    /** The user with every right. */
    Account admin();

    /** An ordinary user, who owns each database and so may create schemas and tables in it. */
    Account user();

    /** The vendor's URL, without credentials, for a database at a loopback port: this server's or a proxy's. */
    String url(int port, String database);

    /** The vendor's URL for the first database. */
    default String url() {
        return url(port(), DATABASE);
    }

    /** The vendor's URL for the first database, through a proxy. */
    default String url(FaultProxy proxy) {
        return url(proxy.port(), DATABASE);
    }

    /** Connects to the first database as {@link #user()}, past any proxy. */
    default Connection connect() throws SQLException {
        return connect(DATABASE, user());
    }

    /** Connects with the vendor's driver, past any proxy. */
    default Connection connect(String database, Account account) throws SQLException {
        return DriverManager.getConnection(url(port(), database), account.name(), account.password());
    }

    /**
     * Creates an empty database that {@link #user()} owns.
     *
     * @param name a lower-case letter, then up to 62 lower-case letters, digits and underscores
     */
    void createDatabase(String name);
}
