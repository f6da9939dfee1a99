package dev.rideout.testkit;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Writer;
import java.lang.reflect.Field;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import org.h2.Driver;
import org.h2.engine.SessionLocal;
import org.h2.jdbc.JdbcConnection;
import org.h2.mvstore.MVStore;
import org.h2.mvstore.tx.TransactionStore;
import org.h2.tools.Server;
import org.h2.value.Transfer;

/**
 * The child JVM of an {@link H2Server}. Each line of its input names a database to create, or announces a kill. The end
 * of its input shuts it down, so it can't outlive even a parent that was killed.
 */
final class H2Main {
    static final String ADMIN = "sa";
    static final String USER = "app";
    static final String ADMIN_PASSWORD = "RIDEOUT_H2_ADMIN_PASSWORD";
    static final String USER_PASSWORD = "RIDEOUT_H2_USER_PASSWORD";
    static final int ACKNOWLEDGE = 6;
    static final String BEFORE_KILL = "!";
    private static final String SUFFIX = ".mv.db";
    private static final int MAX_MILLIS_TO_SETTLE = 5000;

    /**
     * When H2 2.5 writes into freed space, the file's header names the chunk before the newest, and recovery from a
     * crash can miss the last commits. A file that is only appended to is recovered from its end.
     */
    private static final String DURABLE = ";WRITE_DELAY=0;REUSE_SPACE=FALSE";

    private final Path folder = Path.of("").toAbsolutePath();
    private final List<Connection> held = new ArrayList<>();
    private final String settings;

    private H2Main(String settings) {
        this.settings = settings;
    }

    public static void main(String[] arguments) {
        try {
            new H2Main(arguments[1]).serve(arguments[0]);
        } catch (IOException | SQLException | ReflectiveOperationException e) {
            System.err.println(e);
            System.exit(1);
        }
        System.exit(0);
    }

    private void serve(String port) throws IOException, SQLException, ReflectiveOperationException {
        // Before any client can: whoever opens a database first decides its write delay.
        try (DirectoryStream<Path> files = Files.newDirectoryStream(folder, "*" + SUFFIX)) {
            for (Path file : files) {
                open(folder.relativize(file).toString().replace(SUFFIX, ""));
            }
        }
        Server server = Server.createTcpServer("-tcpPort", port, "-baseDir", folder.toString(), "-ifExists")
                .start();
        acknowledge();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String name = input.readLine(); name != null; name = input.readLine()) {
            if (name.equals(BEFORE_KILL)) {
                holdStill(durableStores().iterator(), input);
            }
            try (Statement statement = open(name).createStatement()) {
                statement.execute("CREATE USER " + USER + " PASSWORD '" + System.getenv(USER_PASSWORD) + "'");
                statement.execute("GRANT ALTER ANY SCHEMA TO " + USER);
            }
            acknowledge();
        }
        hangUp(server);
        server.stop();
        for (Connection connection : held) {
            connection.close();
        }
    }

    /**
     * H2's own stop rolls a session back from outside, and closes its socket afterwards. A COMMIT in between finds
     * nothing to do, and is acknowledged. So the sockets close first, and each session's own thread ends it.
     */
    private static void hangUp(Server server) throws IOException, ReflectiveOperationException {
        ((ServerSocket) field(server.getService(), "serverSocket")).close();
        Set<?> sessions = (Set<?>) field(server.getService(), "running");
        for (int i = 0; i < MAX_MILLIS_TO_SETTLE && !sessions.isEmpty(); i++) {
            for (Object session : sessions.toArray()) {
                Socket socket = ((Transfer) field(session, "transfer")).getSocket();
                if (socket != null) {
                    socket.close();
                }
            }
            LockSupport.parkNanos(1_000_000);
        }
    }

    private static Object field(Object owner, String name) throws ReflectiveOperationException {
        Field field = owner.getClass().getDeclaredField(name);
        field.setAccessible(true);
        return field.get(owner);
    }

    /** The databases that write each commit at once. The others must lose in a crash what they have not written. */
    private List<MVStore> durableStores() throws SQLException {
        List<MVStore> stores = new ArrayList<>();
        for (Connection connection : held) {
            if (!connection.isClosed()) {
                var session =
                        (SessionLocal) connection.unwrap(JdbcConnection.class).getSession();
                stores.add(session.getDatabase().getStore().getMvStore());
            }
        }
        stores.removeIf(store -> store.getAutoCommitDelay() != 0);
        return stores;
    }

    /**
     * Waits for the kill with each file at one point in time. H2 writes table after table while other sessions go on,
     * and may recover only half of a transaction that a write caught in its commit. Here sessions queue for the
     * store's lock with their commits unanswered, and a write during which nothing changed or committed is whole.
     */
    private static void holdStill(Iterator<MVStore> stores, BufferedReader input) {
        if (stores.hasNext()) {
            MVStore store = stores.next();
            store.executeFilestoreOperation(() -> {
                for (int i = 0; i < MAX_MILLIS_TO_SETTLE && (isCommitting() || store.hasUnsavedChanges()); i++) {
                    LockSupport.parkNanos(1_000_000);
                    store.commit();
                }
                holdStill(stores, input);
            });
            return;
        }
        acknowledge();
        try {
            input.transferTo(Writer.nullWriter());
        } catch (IOException e) {
            System.err.println(e);
        }
        // The parent died before it could kill us. H2's exit hook would wait for the locks that we hold.
        Runtime.getRuntime().halt(1);
    }

    /** H2's list of open transactions leaves out those that are committing, so only the stacks can tell. */
    private static boolean isCommitting() {
        return Thread.getAllStackTraces().values().stream()
                .flatMap(Arrays::stream)
                .anyMatch(frame -> frame.getClassName().equals(TransactionStore.class.getName())
                        && frame.getMethodName().equals("commit"));
    }

    private Connection open(String name) throws SQLException {
        Properties credentials = new Properties();
        credentials.setProperty("user", ADMIN);
        credentials.setProperty("password", System.getenv(ADMIN_PASSWORD));
        Connection connection =
                new Driver().connect("jdbc:h2:" + folder.resolve(name) + DURABLE + settings, credentials);
        held.add(connection);
        return connection;
    }

    private static void acknowledge() {
        System.out.write(ACKNOWLEDGE);
        System.out.flush();
    }
}
