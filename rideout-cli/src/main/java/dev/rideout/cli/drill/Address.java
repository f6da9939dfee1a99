package dev.rideout.cli.drill;

import dev.rideout.cli.command.UsageException;
import dev.rideout.cli.command.Vendor;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.Protocol;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The one server that a vendor's URL names, and the same URL with a proxy in its place. */
final class Address {
    private static final Pattern URL = Pattern.compile("(?s)(?<head>jdbc:(?:postgresql|mariadb|h2:tcp|h2:ssl)://)"
            + "(?<host>\\[[0-9a-fA-F:.]+]|[\\w.-]+)(?::(?<port>\\d{1,5}))?(?<tail>/.*)");

    private final Vendor vendor;
    private final Matcher parts;

    Address(Vendor vendor, String url) {
        this.vendor = vendor;
        parts = URL.matcher(url);
        if (!parts.matches() || port() > 65_535) {
            throw new UsageException("The drill puts a proxy before one TCP server, so --url must read "
                    + "jdbc:postgresql://HOST:PORT/DATABASE, or the same with mariadb, mysql or h2:tcp.");
        }
    }

    String host() {
        return parts.group("host");
    }

    int port() {
        String port = parts.group("port");
        if (port != null) {
            return Integer.parseInt(port);
        }
        return switch (vendor) {
            case H2 -> 9092;
            case POSTGRESQL -> 5432;
            case MARIADB, MYSQL -> 3306;
        };
    }

    Protocol protocol() {
        return switch (vendor) {
            case H2 -> parts.group("head").contains("ssl") ? Protocol.OPAQUE : Protocol.H2;
            case POSTGRESQL -> Protocol.POSTGRESQL;
            case MARIADB, MYSQL -> Protocol.MYSQL;
        };
    }

    String urlThrough(int proxyPort) {
        return parts.group("head") + DatabaseServer.HOST + ":" + proxyPort + parts.group("tail");
    }

    @Override
    public String toString() {
        return host() + ":" + port();
    }
}
