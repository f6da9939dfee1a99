package dev.rideout.testkit;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import org.h2.Driver;
import org.h2.tools.Server;

/**
 * The child JVM of an {@link H2Server}. Each line of its input names a database to create. The end of its input shuts
 * it down, so it can't outlive even a parent that was killed.
 */
final class H2Main {
    static final String ADMIN = "sa";
    static final String USER = "app";
    static final String ADMIN_PASSWORD = "RIDEOUT_H2_ADMIN_PASSWORD";
    static final String USER_PASSWORD = "RIDEOUT_H2_USER_PASSWORD";
    static final int ACKNOWLEDGE = 6;
    private static final String SUFFIX = ".mv.db";

    private final Path folder = Path.of("").toAbsolutePath();
    private final List<Connection> held = new ArrayList<>();
    private final String settings;

    private H2Main(String settings) {
        this.settings = settings;
    }

    public static void main(String[] arguments) {
        try {
            new H2Main(arguments[1]).serve(arguments[0]);
        } catch (IOException | SQLException e) {
            System.err.println(e);
            System.exit(1);
        }
        System.exit(0);
    }

    private void serve(String port) throws IOException, SQLException {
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
            try (Statement statement = open(name).createStatement()) {
                statement.execute("CREATE USER " + USER + " PASSWORD '" + System.getenv(USER_PASSWORD) + "'");
                statement.execute("GRANT ALTER ANY SCHEMA TO " + USER);
            }
            acknowledge();
        }
        server.stop();
        for (Connection connection : held) {
            connection.close();
        }
    }

    private Connection open(String name) throws SQLException {
        Properties credentials = new Properties();
        credentials.setProperty("user", ADMIN);
        credentials.setProperty("password", System.getenv(ADMIN_PASSWORD));
        Connection connection =
                new Driver().connect("jdbc:h2:" + folder.resolve(name) + ";WRITE_DELAY=0" + settings, credentials);
        held.add(connection);
        return connection;
    }

    private static void acknowledge() {
        System.out.write(ACKNOWLEDGE);
        System.out.flush();
    }
}
