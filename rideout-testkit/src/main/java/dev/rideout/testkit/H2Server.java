package dev.rideout.testkit;

import dev.rideout.testkit.child.Jvm;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URISyntaxException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A private H2 server in a child JVM. It needs H2 on the class path, and nothing installed.
 *
 * <p>The server itself holds each database open with {@code WRITE_DELAY=0} and {@code REUSE_SPACE=FALSE}, so
 * acknowledged commits survive a kill, and the file grows with each. Leave those settings out of URLs. A kill falls at
 * a moment when the file holds no half of a transaction, which H2 doesn't ensure by itself.
 *
 * <pre>{@code
 * try (H2Server server = H2Server.launch(Map.of("DEFAULT_LOCK_TIMEOUT", "10000"));
 *         Connection connection = server.connect()) {
 *     server.kill();
 * }
 * }</pre>
 */
public final class H2Server extends Sandboxed implements DatabaseServer {
    private final Account admin = Account.withRandomPassword(H2Main.ADMIN);
    private final Account user = Account.withRandomPassword(H2Main.USER);
    private final Set<String> databases = new HashSet<>();
    private final String classPath;
    private final String settings;

    private H2Server(String classPath, Map<String, String> settings) {
        super("h2");
        this.classPath = classPath;
        this.settings = settings.entrySet().stream()
                .map(setting -> ";" + setting.getKey() + "="
                        + setting.getValue().replace("\\", "\\\\").replace(";", "\\;"))
                .collect(Collectors.joining());
    }

    /** Creates and starts a server. */
    public static H2Server launch() {
        return launch(Map.of());
    }

    /** Creates and starts a server that opens each database with further settings, named as in an H2 URL. */
    public static H2Server launch(Map<String, String> settings) {
        H2Server server = new H2Server(classPath(), settings);
        server.sandbox.setUp(() -> {
            server.start();
            server.createDatabase(DATABASE);
        });
        return server;
    }

    /** Where this module and H2 were loaded from, which in a shaded jar is one place. */
    private static String classPath() {
        try {
            return Stream.of(H2Server.class, Class.forName("org.h2.Driver"))
                    .map(H2Server::location)
                    .distinct()
                    .collect(Collectors.joining(File.pathSeparator));
        } catch (ClassNotFoundException e) {
            throw new IllegalStateException("A private H2 server needs com.h2database:h2 on the class path", e);
        }
    }

    private static String location(Class<?> type) {
        try {
            return Path.of(type.getProtectionDomain()
                            .getCodeSource()
                            .getLocation()
                            .toURI())
                    .toString();
        } catch (URISyntaxException e) {
            throw new IllegalStateException("Could not find the file that holds " + type.getName(), e);
        }
    }

    @Override
    public void start() {
        List<String> options = List.of("-Xmx512m", "-Dh2.bindAddress=" + HOST);
        ProcessBuilder command = sandbox.command(
                        Jvm.command(options, classPath, H2Main.class, Integer.toString(port()), settings))
                .redirectOutput(ProcessBuilder.Redirect.PIPE);
        command.environment().put(H2Main.ADMIN_PASSWORD, admin.password());
        command.environment().put(H2Main.USER_PASSWORD, user.password());
        sandbox.exclusively(() -> {
            sandbox.spawn(command);
            awaitAcknowledgement();
        });
    }

    @Override
    public void createDatabase(String name) {
        Sandbox.checkDatabaseName(name);
        sandbox.exclusively(() -> {
            if (databases.contains(name)) {
                throw new IllegalStateException("The database " + name + " already exists");
            }
            tell(name);
            databases.add(name);
        });
    }

    private void tell(String line) throws IOException {
        OutputStream commands = sandbox.process().getOutputStream();
        commands.write((line + "\n").getBytes(StandardCharsets.UTF_8));
        commands.flush();
        awaitAcknowledgement();
    }

    private void awaitAcknowledgement() throws IOException {
        var output = sandbox.process().getInputStream();
        sandbox.awaitReady(() -> {
            // The JVM may print warnings of its own here.
            while (output.available() > 0) {
                if (output.read() == H2Main.ACKNOWLEDGE) {
                    return true;
                }
            }
            return false;
        });
    }

    @Override
    public void stop() {
        sandbox.exclusively(() -> {
            sandbox.process().getOutputStream().close();
            sandbox.awaitExit();
        });
    }

    @Override
    public void kill() {
        sandbox.exclusively(() -> {
            tell(H2Main.BEFORE_KILL);
            sandbox.kill();
        });
    }

    @Override
    public Protocol protocol() {
        return Protocol.H2;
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
        return "jdbc:h2:tcp://" + HOST + ":" + port + "/" + Sandbox.checkDatabaseName(database);
    }
}
