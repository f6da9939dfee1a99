package dev.rideout.cli.monitor;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.rideout.cli.command.Table;
import dev.rideout.cli.command.Terminal;
import dev.rideout.cli.command.UsageException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.ConnectException;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code rideout circuit open billing}. */
@Command(
        name = "circuit",
        description = "Lists and forces the circuits of a relay that runs on this machine.",
        synopsisSubcommandLabel = "COMMAND",
        footer = "%nAn order holds for that one process, until it is released or the process ends."
                + " A relay takes orders only if its file has a monitor.token. Give that in RIDEOUT_TOKEN.")
public final class CircuitCommand {
    private static final int TIMEOUT_MILLIS = 15_000;
    private static final int LONGEST_ANSWER = 1 << 20;
    private static final String NAME = "A destination, or the database as 'list' shows it.";

    private final Terminal terminal;

    static final class Options {
        @Option(
                names = "--port",
                paramLabel = "PORT",
                description = "The relay's monitor.port. Default: ${DEFAULT-VALUE}.")
        private int port = MonitorEntry.USUAL_PORT;

        @Option(names = "--json", description = "Print JSON.")
        private boolean json;
    }

    public CircuitCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Command(description = "Shows each circuit's state.")
    void list(@Mixin Options options) {
        ask(options, "/circuits", null);
    }

    @Command(description = "Forces a circuit open: nothing is sent, and messages wait in the outbox.")
    void open(@Parameters(paramLabel = "NAME", description = NAME) String name, @Mixin Options options) {
        ask(options, "/circuits/open", name);
    }

    @Command(description = "Forces a circuit closed: failures no longer open it.")
    void close(@Parameters(paramLabel = "NAME", description = NAME) String name, @Mixin Options options) {
        ask(options, "/circuits/close", name);
    }

    @Command(description = "Lets a circuit decide for itself again.")
    void release(@Parameters(paramLabel = "NAME", description = NAME) String name, @Mixin Options options) {
        ask(options, "/circuits/release", name);
    }

    private void ask(Options options, String path, @Nullable String name) {
        if (options.port < 1 || options.port > 65_535) {
            throw new UsageException("--port must be from 1 to 65535.");
        }
        String address = MonitorEntry.LOOPBACK + ":" + options.port;
        JsonNode answer;
        try {
            answer = exchange(URI.create("http://" + address + path), name);
        } catch (ConnectException e) {
            throw new UsageException("No relay listens on " + address + ". Its log gives the port, for --port.");
        } catch (JsonProcessingException e) {
            throw notARelay(address);
        } catch (IOException e) {
            String doubt = name == null ? "" : ", so check with 'rideout circuit list' whether it took the order";
            throw new UsageException("No answer from " + address + doubt, e);
        }
        if (answer.path("error").isTextual()) {
            throw new UsageException(answer.path("error").asText());
        } else if (!answer.path("circuits").isArray()) {
            throw notARelay(address);
        } else if (options.json) {
            terminal.print(answer);
        } else {
            print(answer.path("circuits"));
        }
    }

    private JsonNode exchange(URI uri, @Nullable String name) throws IOException {
        var connection = (HttpURLConnection) uri.toURL().openConnection(Proxy.NO_PROXY);
        try {
            connection.setConnectTimeout(TIMEOUT_MILLIS);
            connection.setReadTimeout(TIMEOUT_MILLIS);
            connection.setInstanceFollowRedirects(false);
            connection.setRequestProperty(Access.HEADER, "1");
            String token = terminal.environment().getOrDefault("RIDEOUT_TOKEN", "");
            if (!token.isEmpty()) {
                connection.setRequestProperty("Authorization", "Bearer " + MonitorEntry.checkedToken(token));
            }
            if (name != null) {
                connection.setDoOutput(true);
                try (OutputStream body = connection.getOutputStream()) {
                    body.write(name.getBytes(StandardCharsets.UTF_8));
                }
            }
            try (InputStream body =
                    connection.getResponseCode() < 400 ? connection.getInputStream() : connection.getErrorStream()) {
                return new ObjectMapper().readTree(body == null ? new byte[0] : body.readNBytes(LONGEST_ANSWER));
            }
        } finally {
            connection.disconnect();
        }
    }

    private void print(JsonNode circuits) {
        if (circuits.isEmpty()) {
            terminal.out().println("The relay is waiting for its database, and has no circuits yet.");
            return;
        }
        Table table = Table.ofText().row("circuit", "kind", "state", "forced", "waiting");
        for (JsonNode circuit : circuits) {
            table.row(Stream.of("name", "kind", "state", "forced", "waiting")
                    .map(field -> Terminal.visible(circuit.path(field).asText()))
                    .toList());
        }
        table.print(terminal.out());
    }

    private static UsageException notARelay(String address) {
        return new UsageException("What listens on " + address + " is not a relay. Check --port.");
    }
}
