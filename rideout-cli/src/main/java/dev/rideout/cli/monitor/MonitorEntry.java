package dev.rideout.cli.monitor;

import dev.rideout.cli.yaml.Value;
import java.util.List;
import java.util.Optional;
import org.yaml.snakeyaml.nodes.ScalarNode;

/**
 * The {@code monitor} of a relay's file.
 *
 * @param port if absent, the usual one, or any while that is taken
 */
public record MonitorEntry(String host, Optional<Integer> port, Optional<String> token) {
    static final String LOOPBACK = "127.0.0.1";
    static final int USUAL_PORT = 19464;

    /** What a file without the key gets. */
    public static final MonitorEntry DEFAULT = new MonitorEntry(LOOPBACK, Optional.empty(), Optional.empty());

    /** Empty for {@code off}. */
    public static Optional<MonitorEntry> read(Value value) {
        if (value.node() instanceof ScalarNode) {
            if (!value.text().equals("off")) {
                throw value.error("Expected off, or keys such as {port: " + USUAL_PORT + "}.");
            }
            return Optional.empty();
        }
        Value.Section section = value.section(List.of("host", "port", "token"));
        return Optional.of(new MonitorEntry(
                section.optional("host").map(MonitorEntry::host).orElse(LOOPBACK),
                section.optional("port").map(MonitorEntry::port),
                section.optional("token").map(token -> token.as(MonitorEntry::checkedToken))));
    }

    static String checkedToken(String token) {
        if (!token.matches("[!-~]{16,256}")) {
            throw new IllegalArgumentException("A token has 16 to 256 ASCII characters, and no space.");
        }
        return token;
    }

    private static String host(Value value) {
        String host = value.text();
        if (!host.matches("[A-Za-z0-9.-]{1,253}|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*")) {
            throw value.error("Expected an address of this machine, such as 0.0.0.0, without a port.");
        }
        return host;
    }

    private static int port(Value value) {
        String port = value.text();
        if (!port.matches("\\d{1,5}") || Integer.parseInt(port) > 65_535) {
            throw value.error("Expected a port up to 65535, or 0 for any free one.");
        }
        return Integer.parseInt(port);
    }

    /** Without the token. */
    @Override
    public String toString() {
        return host + ":" + port.orElse(USUAL_PORT);
    }
}
