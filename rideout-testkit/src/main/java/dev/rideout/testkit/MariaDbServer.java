package dev.rideout.testkit;

import java.io.File;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * A private MariaDB, found on PATH or in {@code /usr/sbin}. Under root it runs as the user {@code nobody}. {@link
 * #user()} has rights on the databases that {@link #createDatabase} made, and on nothing else. MariaDB Connector/J
 * must be on the class path; {@link #mysqlUrl} serves MySQL Connector/J.
 *
 * <pre>{@code
 * try (MariaDbServer server = MariaDbServer.launch(Map.of("max_connections", "20"));
 *         Connection connection = server.connect()) {
 *     server.kill();
 * }
 * }</pre>
 */
public final class MariaDbServer implements DatabaseServer {
    private static final String UNPRIVILEGED_USER = "nobody";
    private static final int GREETING_MILLIS = 1000;

    private final Path serverProgram = program("mariadbd");
    private final Path installProgram = program("mariadb-install-db");
    private final Sandbox sandbox = new Sandbox("mariadb");
    private final Account admin = Account.withRandomPassword("admin");
    private final Account user = Account.withRandomPassword("app");
    /** What the tool that creates the data folder must agree on with the server. */
    private final List<String> storage = new ArrayList<>();

    private final Map<String, String> settings = new LinkedHashMap<>();

    private MariaDbServer(Map<String, String> extraSettings) {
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
    }

    /** Creates and starts a server. */
    public static MariaDbServer launch() {
        return launch(Map.of());
    }

    /** Creates and starts a server with further settings, named as in {@code my.cnf}. */
    public static MariaDbServer launch(Map<String, String> settings) {
        MariaDbServer server = new MariaDbServer(settings);
        server.sandbox.setUp(server::initialize);
        return server;
    }

    private static Path program(String name) {
        String searchPath = System.getenv().getOrDefault("PATH", "") + File.pathSeparator + "/usr/sbin";
        return Stream.of(searchPath.split(File.pathSeparator))
                .map(folder -> Path.of(folder, name).toAbsolutePath())
                .filter(Files::isExecutable)
                .findFirst()
                .orElseThrow(() -> new IllegalStateException("MariaDB's program " + name + " was found neither on PATH"
                        + " nor in /usr/sbin. Install the server (Debian: apt-get install mariadb-server)."));
    }

    private void initialize() throws IOException {
        Path folder = sandbox.folder();
        Path accounts = Files.write(
                folder.resolve("accounts.sql"),
                List.of(
                        "SET sql_log_bin = 0;",
                        "CREATE USER " + admin.name() + " IDENTIFIED BY '" + admin.password() + "';",
                        "GRANT ALL ON *.* TO " + admin.name() + " WITH GRANT OPTION;",
                        "CREATE USER " + user.name() + " IDENTIFIED BY '" + user.password() + "';"));
        if (Files.getAttribute(folder, "unix:uid").equals(0)) {
            var owner = folder.getFileSystem().getUserPrincipalLookupService().lookupPrincipalByName(UNPRIVILEGED_USER);
            Files.setOwner(accounts, owner);
            Files.setOwner(folder, owner);
            storage.add("--user=" + UNPRIVILEGED_USER);
        }
        sandbox.run(command(installProgram, List.of("--skip-test-db")));
        start(List.of("--init-file=" + accounts));
        Files.delete(accounts);
        createDatabase(DATABASE);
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

    private void administer(String... statements) {
        try (Connection connection = connect("mysql", admin);
                Statement statement = connection.createStatement()) {
            for (String sql : statements) {
                statement.execute(sql);
            }
        } catch (SQLException e) {
            throw new IllegalStateException("Could not set up the private MariaDB: " + e.getMessage(), e);
        }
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
        try (Socket socket = new Socket(Sandbox.loopback(), port())) {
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
    public void kill() {
        sandbox.exclusively(sandbox::kill);
    }

    @Override
    public void close() {
        sandbox.close();
    }

    @Override
    public boolean isRunning() {
        return sandbox.isRunning();
    }

    @Override
    public int port() {
        return sandbox.port();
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

    /** The URL for MariaDB Connector/J. It ends in a parameter, so further ones follow an ampersand. */
    @Override
    public String url(int port, String database) {
        return "jdbc:mariadb://" + address(port, database) + "?sslMode=disable";
    }

    /** As {@link #url(int, String)}, for MySQL Connector/J. */
    public String mysqlUrl(int port, String database) {
        return "jdbc:mysql://" + address(port, database) + "?sslMode=DISABLED";
    }

    private static String address(int port, String database) {
        return HOST + ":" + port + "/" + Sandbox.checkDatabaseName(database);
    }
}
