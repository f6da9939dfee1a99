package dev.rideout.testkit;

import dev.rideout.testkit.child.Ports;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * A private MariaDB, found on PATH or in {@code /usr/sbin}. Under root it runs as the user {@code nobody}. {@link
 * #user()} has rights on the databases that {@link #createDatabase} made, and on nothing else. It is reached
 * through MariaDB Connector/J, or after {@link #launchForMysqlDriver} through MySQL Connector/J.
 *
 * <pre>{@code
 * try (MariaDbServer server = MariaDbServer.launch(Map.of("max_connections", "20"));
 *         Connection connection = server.connect()) {
 *     server.kill();
 * }
 * }</pre>
 */
public final class MariaDbServer extends Sandboxed implements DatabaseServer {
    private static final int LOCK_WAIT_TIMEOUT = 1205;
    private static final int READ_ONLY_ATTEMPTS = 30;
    private static final int GREETING_MILLIS = 1000;

    private final Path serverProgram = program("mariadbd");
    private final Path installProgram = program("mariadb-install-db");
    private final Account admin;
    private final Account user;
    private final boolean mysqlDriver;
    /** What the tool that creates the data folder must agree on with the server. */
    private final List<String> storage = new ArrayList<>();

    private final Map<String, String> settings = new LinkedHashMap<>();

    private MariaDbServer(Map<String, String> extraSettings, boolean mysqlDriver, Account admin, Account user) {
        super("mariadb");

        this.mysqlDriver = mysqlDriver;
        this.admin = admin;
        this.user = user;
        storage.addAll(List.of(
                "--no-defaults",
                "--datadir=" + sandbox.folder().resolve("data"),
                "--tmpdir=" + sandbox.folder(),
                "--skip-name-resolve",
                "--innodb-buffer-pool-size=32M",
                "--innodb-log-file-size=16M",
                // A killed process loses nothing that it has handed to the kernel, so fsync would only cost time.
                "--innodb-flush-log-at-trx-commit=2",
                "--innodb-flush-method=nosync",
                "--innodb-use-native-aio=0",
                "--debug-no-sync"));
        settings.put("character_set_server", "utf8mb4");
        settings.putAll(extraSettings);
        settings.put("bind_address", HOST);
        settings.put("port", Integer.toString(sandbox.port()));
        settings.put("socket", "");
        settings.put("server_id", Integer.toString(sandbox.port()));
    }

    /** Creates and starts a server. */
    public static MariaDbServer launch() {
        return launch(Map.of());
    }

    /** Creates and starts a server with further settings, named as in {@code my.cnf}. */
    public static MariaDbServer launch(Map<String, String> settings) {
        return launch(settings, false);
    }

    /** As {@link #launch(Map)}, with {@code jdbc:mysql:} URLs throughout. */
    public static MariaDbServer launchForMysqlDriver(Map<String, String> settings) {
        return launch(settings, true);
    }

    private static MariaDbServer launch(Map<String, String> settings, boolean mysqlDriver) {
        MariaDbServer server = new MariaDbServer(
                settings, mysqlDriver, Account.withRandomPassword("admin"), Account.withRandomPassword("app"));
        server.sandbox.setUp(() -> {
            server.initialize();
            server.createDatabase(DATABASE);
        });
        return server;
    }

    private static Path program(String name) {
        return Programs.find(Programs.searchPath("/usr/sbin"), name)
                .orElseThrow(() -> new IllegalStateException("MariaDB's program " + name + " was found neither on PATH"
                        + " nor in /usr/sbin. Install the server (Debian: apt-get install mariadb-server)."));
    }

    private void initialize() throws IOException {
        Path accounts = Files.write(
                sandbox.folder().resolve("accounts.sql"),
                List.of(
                        "SET sql_log_bin = 0;",
                        "CREATE USER " + admin.name() + " IDENTIFIED BY '" + admin.password() + "';",
                        "GRANT ALL ON *.* TO " + admin.name() + " WITH GRANT OPTION;",
                        "CREATE USER " + user.name() + " IDENTIFIED BY '" + user.password() + "';"));
        if (!sandbox.dropPrivileges().isEmpty()) {
            storage.add("--user=" + Sandbox.UNPRIVILEGED_USER);
        }
        sandbox.run(command(installProgram, List.of("--skip-test-db")));
        start(List.of("--init-file=" + accounts));
        Files.delete(accounts);
    }

    private ProcessBuilder command(Path program, List<String> arguments) {
        List<String> words = new ArrayList<>(List.of(program.toString()));
        words.addAll(storage);
        words.addAll(arguments);
        ProcessBuilder command = sandbox.command(words);
        // These describe the user's own server, not this one.
        command.environment().keySet().removeIf(name -> name.startsWith("MYSQL_") || name.startsWith("MARIADB_"));
        return command;
    }

    /** Returns the first value of the last answer, or the empty string. */
    private String administer(String... statements) {
        try (Connection connection = connect("mysql", admin);
                Statement statement = connection.createStatement()) {
            for (String sql : statements) {
                statement.execute(sql);
            }
            ResultSet answer = statement.getResultSet();
            return answer != null && answer.next() ? Objects.requireNonNullElse(answer.getString(1), "") : "";
        } catch (SQLException e) {
            throw new IllegalStateException("Could not administer the private MariaDB: " + e.getMessage(), e);
        }
    }

    private void await(String complaint, String question) {
        sandbox.exclusively(
                () -> sandbox.await(complaint, () -> administer(question).equals("1")));
    }

    /**
     * Restarts the server with TLS on, and a new certificate for {@value #HOST} that signs itself. Plain connections stay
     * allowed, and are what {@link #url} asks for.
     *
     * @return the certificate's file
     */
    public Path enableTls() {
        Path certificate = sandbox.folder().resolve("server.crt");
        Path key = sandbox.folder().resolve("server.key");
        sandbox.exclusively(() -> {
            sandbox.run(sandbox.command(Programs.selfSigning(certificate, key)));
            Files.setOwner(key, Files.getOwner(sandbox.folder()));
            settings.put("ssl_cert", certificate.toString());
            settings.put("ssl_key", key.toString());
            stop();
            start();
        });
        return certificate;
    }

    /**
     * Creates a read-only replica with the same users and settings, and returns when it has caught up. This server must
     * have been launched with the setting {@code log_bin}. A synchronous replica is a semi-synchronous one that is waited
     * for without limit.
     */
    public MariaDbServer launchReplica(Replication replication) {
        if (!settings.containsKey("log_bin")) {
            throw new IllegalStateException("A replica needs a primary that was launched with log_bin=binlog");
        }
        MariaDbServer replica = new MariaDbServer(settings, mysqlDriver, admin, user);
        replica.settings.put("log_slave_updates", "ON");
        replica.sandbox.setUp(() -> {
            replica.initialize();
            replica.follow(this, replication);
        });
        return replica;
    }

    /** Makes this running server a read-only replica of another, by GTID, and returns when it has caught up. */
    public void follow(MariaDbServer primary, Replication replication) {
        boolean synchronous = replication == Replication.SYNCHRONOUS;
        administer("STOP SLAVE", "SET GLOBAL rpl_semi_sync_master_enabled = OFF");
        setReadOnly(true);
        administer(
                "SET GLOBAL rpl_semi_sync_slave_enabled = " + synchronous,
                "CHANGE MASTER TO MASTER_HOST = '" + HOST + "', MASTER_PORT = " + primary.port() + ", MASTER_USER = '"
                        + admin.name() + "', MASTER_PASSWORD = '" + admin.password()
                        + "', MASTER_USE_GTID = current_pos, MASTER_CONNECT_RETRY = 1",
                "START SLAVE");
        catchUpWith(primary);
        if (synchronous) {
            primary.administer("SET GLOBAL rpl_semi_sync_master_wait_point = AFTER_SYNC,"
                    + " GLOBAL rpl_semi_sync_master_timeout = 4294967295, GLOBAL rpl_semi_sync_master_enabled = ON");
            primary.await("was not joined by its replica", status("Rpl_semi_sync_master_clients") + " > 0");
        }
    }

    private static String status(String name) {
        return "SELECT (SELECT variable_value FROM information_schema.global_status WHERE variable_name = '" + name
                + "')";
    }

    /** Refuses or allows writes by {@link #user()}, also after a restart. Open connections stay open. */
    public void setReadOnly(boolean readOnly) {
        sandbox.exclusively(() -> settings.put("read_only", readOnly ? "ON" : "OFF"));
        // It waits for running statements and holds commits up meanwhile, so a statement that waits for a row lock can
        // deadlock with it until one of them times out. It gives way, and tries again.
        try (Connection connection = connect("mysql", admin);
                Statement statement = connection.createStatement()) {
            statement.execute("SET lock_wait_timeout = 1");
            for (int attempt = 1; ; attempt++) {
                try {
                    statement.execute("SET GLOBAL read_only = " + readOnly);
                    return;
                } catch (SQLException e) {
                    if (e.getErrorCode() != LOCK_WAIT_TIMEOUT || attempt == READ_ONLY_ATTEMPTS) {
                        throw e;
                    }
                }
            }
        } catch (SQLException e) {
            throw new IllegalStateException("MariaDB's read_only could not be set", e);
        }
    }

    /** Makes this replica a primary, once it has applied all that it has received. */
    public void promote() {
        administer("STOP SLAVE IO_THREAD");
        String received;
        try (Connection connection = connect("mysql", admin);
                Statement statement = connection.createStatement();
                ResultSet status = statement.executeQuery("SHOW SLAVE STATUS")) {
            received = status.next() ? status.getString("Gtid_IO_Pos") : "";
        } catch (SQLException e) {
            throw new IllegalStateException("Could not read the replica's status: " + e.getMessage(), e);
        }
        awaitPosition(received);
        administer("STOP SLAVE", "RESET SLAVE ALL");
        setReadOnly(false);
    }

    /** Makes this replica fall behind: it receives nothing more from its primary. */
    public void pauseReplication() {
        administer("STOP SLAVE IO_THREAD");
    }

    /** Returns when this replica shows everything that the primary has committed so far. */
    public void catchUpWith(MariaDbServer primary) {
        awaitPosition(primary.administer("SELECT @@gtid_binlog_pos"));
    }

    private void awaitPosition(String position) {
        // A server that was the primary has its own transactions in its log, and none from a replication link.
        await(
                "did not catch up",
                "SELECT MASTER_GTID_WAIT('" + position + "', 0.05) = 0 OR @@gtid_current_pos = '" + position + "'");
    }

    @Override
    public void createDatabase(String name) {
        // In a GRANT, an underscore matches any character.
        administer(
                "CREATE DATABASE `" + Sandbox.checkDatabaseName(name) + "`",
                "GRANT ALL ON `" + name.replace("_", "\\_") + "`.* TO " + user.name());
    }

    @Override
    public void start() {
        start(List.of());
    }

    private void start(List<String> once) {
        List<String> arguments = new ArrayList<>(once);
        settings.forEach((key, value) -> arguments.add("--" + key + "=" + value));
        sandbox.exclusively(() -> {
            sandbox.spawn(command(serverProgram, arguments));
            sandbox.awaitReady(this::greets);
        });
    }

    /** The port is open early, but the server speaks only when it has recovered. */
    private boolean greets() {
        try (Socket socket = new Socket(Ports.loopback(), port())) {
            socket.setSoTimeout(GREETING_MILLIS);
            return socket.getInputStream().read() >= 0;
        } catch (IOException notYet) {
            return false;
        }
    }

    @Override
    public void stop() {
        sandbox.exclusively(() -> {
            sandbox.process().destroy();
            sandbox.awaitExit();
        });
    }

    @Override
    public Protocol protocol() {
        return Protocol.MYSQL;
    }

    @Override
    public Account admin() {
        return admin;
    }

    @Override
    public Account user() {
        return user;
    }

    /** It ends in a parameter, so further ones follow an ampersand. */
    @Override
    public String url(int port, String database) {
        return mysqlDriver
                ? mysqlUrl(port, database)
                : "jdbc:mariadb://" + address(port, database) + "?sslMode=disable";
    }

    /** As {@link #url(int, String)}, for MySQL Connector/J. */
    public String mysqlUrl(int port, String database) {
        return "jdbc:mysql://" + address(port, database) + "?sslMode=DISABLED";
    }

    private static String address(int port, String database) {
        return HOST + ":" + port + "/" + Sandbox.checkDatabaseName(database);
    }
}
