package dev.rideout.cli;

import com.sun.net.httpserver.HttpServer;
import dev.rideout.outbox.Message;
import dev.rideout.outbox.Outbox;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.h2.jdbcx.JdbcDataSource;

/** An application's database, and a webhook on loopback that refuses every payload with "bad" in it. */
public final class Shop implements AutoCloseable {
    public final List<String> received = new CopyOnWriteArrayList<>();
    public final List<String> tokens = new CopyOnWriteArrayList<>();
    public volatile boolean mended;
    public volatile boolean down;

    private final String url;
    private final String user;
    private final String password;
    private final Connection connection;
    private final HttpServer receiver;

    /** In memory, for as long as this is open. */
    public Shop(String password) throws IOException, SQLException {
        this("jdbc:h2:mem:" + UUID.randomUUID(), "app", password);
    }

    public Shop(String url, String user, String password) throws IOException, SQLException {
        this.url = url;
        this.user = user;
        this.password = password;
        connection = DriverManager.getConnection(url, user, password);
        connection.setAutoCommit(false);
        receiver = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        receiver.createContext("/", exchange -> {
            try (exchange) {
                String body = new String(exchange.getRequestBody().readAllBytes(), StandardCharsets.UTF_8);
                if (down) {
                    exchange.sendResponseHeaders(503, -1);
                } else if (body.contains("bad") && !mended) {
                    byte[] answer = "no \033[2Jthanks".getBytes(StandardCharsets.UTF_8);
                    exchange.sendResponseHeaders(422, answer.length);
                    exchange.getResponseBody().write(answer);
                } else {
                    tokens.add(String.valueOf(exchange.getRequestHeaders().getFirst("X-Token")));
                    received.add(body);
                    exchange.sendResponseHeaders(204, -1);
                }
            }
        });
        receiver.start();
    }

    public List<String> add(Message... messages) throws SQLException {
        var source = new JdbcDataSource();
        source.setURL(url);
        source.setUser(user);
        source.setPassword(password);
        List<String> ids = Outbox.open(source).add(connection, List.of(messages));
        connection.commit();
        return ids;
    }

    public Map<String, String> environment() {
        return Map.of(
                "DB_URL", url,
                "DB_USER", user,
                "RIDEOUT_PASSWORD", password,
                "HOOK", "http://127.0.0.1:" + receiver.getAddress().getPort() + "/");
    }

    /** Writes a relay's file, with these keys added to its one destination, audit. */
    public Path file(Path folder, String keys) throws IOException {
        return Files.writeString(folder.resolve("relay.yaml"), """
                database: {url: "${DB_URL}", user: "${DB_USER}", password: "${RIDEOUT_PASSWORD}"}
                stop-timeout: 1m
                destinations:
                  audit: {http: {url: "${HOOK}"}, policy: {max-attempts: 1}, %s}
                """.formatted(keys));
    }

    public Run once(Path file) {
        return Run.with(environment(), prompt -> Optional.empty(), "relay", "--once", file.toString());
    }

    /** Runs a command that takes --url and --user. */
    public Run run(String... args) {
        return Run.with(
                environment(),
                prompt -> Optional.empty(),
                Stream.concat(Stream.of(args), Stream.of("--url", url, "--user", user))
                        .toArray(String[]::new));
    }

    @Override
    public void close() throws SQLException {
        receiver.stop(0);
        connection.close();
    }
}
