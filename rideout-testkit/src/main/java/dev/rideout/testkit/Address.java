package dev.rideout.testkit;

import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The one server that a vendor's JDBC URL names, and the same URL with a proxy in its place.
 *
 * <pre>{@code
 * Address address = Address.of("jdbc:postgresql://127.0.0.1:5432/shop").orElseThrow();
 * FaultProxy proxy = FaultProxy.start(address.host(), address.port(), address.protocol());
 * String url = address.urlThrough(proxy.port());
 * }</pre>
 */
public final class Address {
    private static final Pattern URL = Pattern.compile("(?s)jdbc:(?<scheme>postgresql|mariadb|mysql|h2:tcp|h2:ssl)://"
            + "(?<host>\\[[0-9a-fA-F:.]+]|[\\w.-]+)(?::(?<port>\\d{1,5}))?(?<tail>/.*)");

    private final Matcher parts;

    private Address(Matcher parts) {
        this.parts = parts;
    }

    /** Empty unless the URL names a single TCP server of a kind that a {@link FaultProxy} knows. */
    public static Optional<Address> of(String url) {
        return Optional.of(URL.matcher(url))
                .filter(Matcher::matches)
                .map(Address::new)
                .filter(address -> address.port() <= 65_535);
    }

    /** The server's host. */
    public String host() {
        return parts.group("host");
    }

    /** The server's port, or its vendor's usual one. */
    public int port() {
        String port = parts.group("port");
        if (port != null) {
            return Integer.parseInt(port);
        }
        return switch (protocol()) {
            case POSTGRESQL -> 5432;
            case MYSQL -> 3306;
            case H2, OPAQUE -> 9092;
        };
    }

    /** What the server speaks. */
    public Protocol protocol() {
        return switch (parts.group("scheme")) {
            case "postgresql" -> Protocol.POSTGRESQL;
            case "h2:tcp" -> Protocol.H2;
            case "h2:ssl" -> Protocol.OPAQUE;
            default -> Protocol.MYSQL;
        };
    }

    /** The URL, with a loopback port in place of the server. */
    public String urlThrough(int proxyPort) {
        return "jdbc:" + parts.group("scheme") + "://" + DatabaseServer.HOST + ":" + proxyPort + parts.group("tail");
    }

    @Override
    public String toString() {
        return host() + ":" + port();
    }
}
