package dev.rideout.testkit;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * A private PostgreSQL, found through {@code pg_config} or PATH. Under root it runs as the user {@code nobody}.
 *
 * <pre>{@code
 * try (PostgresServer server = PostgresServer.launch(Map.of("max_connections", "20"));
 *         Connection connection = server.connect()) {
 *     server.kill();
 * }
 * }</pre>
 */
public final class PostgresServer implements DatabaseServer {
    private static final String UNPRIVILEGED_USER = "nobody";
    private static final String UNPRIVILEGED_GROUP = "65534";

    private final Sandbox sandbox = new Sandbox("postgresql");
    private final Path data = sandbox.folder().resolve("data");
    private final Account admin = Account.withRandomPassword("postgres");
    private final Account user = Account.withRandomPassword("app");
    private final Map<String, String> settings = new LinkedHashMap<>();
    private final List<String> switchUser = new ArrayList<>();
    private final Path programs;

    private PostgresServer(Path programs, Map<String, String> extraSettings) {
        this.programs = programs;
        // A killed process loses nothing that it has handed to the kernel, so fsync would only cost time.
        settings.put("fsync", "off");
        settings.put("shared_buffers", "32MB");
        // Keeps these segments in the data folder, so that a crash leaves none behind.
        settings.put("dynamic_shared_memory_type", "mmap");
        settings.putAll(extraSettings);
        settings.put("listen_addresses", HOST);
        settings.put("port", Integer.toString(sandbox.port()));
        settings.put("unix_socket_directories", "");
    }

    /** Creates and starts a server. */
    public static PostgresServer launch() {
        return launch(Map.of());
    }

    /** Creates and starts a server with further settings, named as in {@code postgresql.conf}. */
    public static PostgresServer launch(Map<String, String> settings) {
        Path programs;
        try {
            programs = PostgresPrograms.find(System.getenv().getOrDefault("PATH", ""));
        } catch (IOException e) {
            throw new IllegalStateException("Could not look for PostgreSQL's programs", e);
        }
        PostgresServer server = new PostgresServer(programs, settings);
        server.sandbox.setUp(server::initialize);
        return server;
    }

    private void initialize() throws IOException {
        Path folder = sandbox.folder();
        Path passwordFile = Files.writeString(folder.resolve("password"), admin.password());
        if (Files.getAttribute(folder, "unix:uid").equals(0)) {
            var owner = folder.getFileSystem().getUserPrincipalLookupService().lookupPrincipalByName(UNPRIVILEGED_USER);
            Files.setOwner(passwordFile, owner);
            Files.setOwner(folder, owner);
            // setpriv replaces itself with the program, so the process that we start is the server itself.
            switchUser.addAll(List.of(
                    "setpriv", "--reuid=" + UNPRIVILEGED_USER, "--regid=" + UNPRIVILEGED_GROUP, "--clear-groups"));
        }
        sandbox.run(command(
                "initdb",
                List.of(
                        "--username=" + admin.name(),
                        "--pwfile=" + passwordFile,
                        "--auth=scram-sha-256",
                        "--encoding=UTF8",
                        "--locale=C",
                        "--no-sync")));
        Files.delete(passwordFile);
        start();
        administer("CREATE ROLE " + user.name() + " LOGIN PASSWORD '" + user.password() + "'");
        createDatabase(DATABASE);
    }

    private ProcessBuilder command(String program, List<String> arguments) {
        List<String> words = new ArrayList<>(switchUser);
        words.addAll(List.of(programs.resolve(program).toString(), "-D", data.toString()));
        words.addAll(arguments);
        ProcessBuilder command = sandbox.command(words);
        // These describe the user's own server, not this one.
        command.environment().keySet().removeIf(variable -> variable.startsWith("PG"));
        return command;
    }

    private void administer(String sql) {
        try (Connection connection = connect("postgres", admin);
                Statement statement = connection.createStatement()) {
            statement.execute(sql);
        } catch (SQLException e) {
            throw new IllegalStateException("Could not set up the private PostgreSQL: " + e.getMessage(), e);
        }
    }

    @Override
    public void createDatabase(String name) {
        administer("CREATE DATABASE \"" + Sandbox.checkDatabaseName(name) + "\" OWNER " + user.name());
    }

    @Override
    public void start() {
        List<String> arguments = new ArrayList<>();
        settings.forEach((key, value) -> arguments.addAll(List.of("-c", key + "=" + value)));
        sandbox.exclusively(() -> {
            sandbox.spawn(command("postgres", arguments));
            sandbox.awaitReady(this::isReady);
        });
    }

    /** The lock file's first line is the server's process id, and its eighth the server's status. */
    private boolean isReady() throws IOException {
        try {
            List<String> lines = Files.readAllLines(data.resolve("postmaster.pid"));
            return lines.size() >= 8
                    && lines.get(0).equals(Long.toString(sandbox.process().pid()))
                    && lines.get(7).startsWith("ready");
        } catch (NoSuchFileException notYet) {
            return false;
        }
    }

    @Override
    public void stop() {
        sandbox.exclusively(() -> shutDown("fast"));
    }

    private void shutDown(String mode) throws IOException {
        sandbox.process();
        sandbox.run(command("pg_ctl", List.of("stop", "--no-wait", "--mode=" + mode)));
        sandbox.awaitExit();
    }

    @Override
    public void kill() {
        sandbox.exclusively(sandbox::kill);
    }

    @Override
    public void close() {
        try {
            if (isRunning()) {
                // Unlike a kill, this gives the server's System V segment back to the kernel.
                sandbox.exclusively(() -> shutDown("immediate"));
            }
        } catch (IllegalStateException alreadyGoing) {
            // Closing the sandbox ends whatever is left.
        } finally {
            sandbox.close();
        }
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
        return Protocol.POSTGRESQL;
    }

    @Override
    public Account admin() {
        return admin;
    }

    @Override
    public Account user() {
        return user;
    }

    @Override
    public String url(int port, String database) {
        return "jdbc:postgresql://" + HOST + ":" + port + "/" + Sandbox.checkDatabaseName(database);
    }
}
