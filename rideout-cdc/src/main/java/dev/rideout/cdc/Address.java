package dev.rideout.cdc;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLDecoder;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A JDBC URL taken apart, since Debezium wants one host and separate settings. */
final class Address {
    private static final Pattern URL = Pattern.compile(
            "(?s)jdbc:(?:rideout:)?(postgresql|mariadb|mysql):(?:[a-z-]+:)?//([^/?]+)(?:/([^?]*))?(?:\\?(.*))?");
    private static final Pattern HOST = Pattern.compile("([\\w.-]+|\\[[\\w:.%]+])(?::(\\d{1,5}))?");

    /** Rideout's own settings, and those that choose among hosts. */
    private static final Pattern DROPPED = Pattern.compile("rideout\\..*|targetServerType|loadBalanceHosts");

    /** The binlog's client is no JDBC driver, and would connect without these. */
    private static final Pattern NOT_FOR_BINLOG = Pattern.compile("(?i)serverSslCert|tlsSocketType|enabledSsl.*"
            + "|tlsVersions|enabledTLSProtocols|tlsCiphersuites|enabledSSLCipherSuites|keyPassword"
            + "|socketFactory|socksProxy.*|localSocket|pipe|credentialType");

    record Host(String name, int port) {}

    private final String vendor;
    private final List<Host> hosts = new ArrayList<>();
    private final String database;
    private final Map<String, String> options = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

    private Address(Matcher url) {
        vendor = url.group(1);
        for (String text : url.group(2).split(",", -1)) {
            Matcher host = HOST.matcher(text);
            if (!host.matches()) {
                throw new IllegalArgumentException("CDC takes a URL's hosts only as host:port, with commas between.");
            }
            int usual = isPostgres() ? 5432 : 3306;
            hosts.add(new Host(host.group(1), host.group(2) == null ? usual : Integer.parseInt(host.group(2))));
        }
        database = url.group(3) == null ? "" : url.group(3);
        for (String option : url.group(4) == null ? new String[0] : url.group(4).split("&", -1)) {
            String[] parts = option.split("=", 2);
            if (!isPostgres() && NOT_FOR_BINLOG.matcher(parts[0]).matches()) {
                throw new IllegalArgumentException("The binlog can't be read with the URL's " + parts[0]
                        + ". For TLS, it takes sslMode, a trust store and a key store.");
            }
            if (!option.isEmpty() && !DROPPED.matcher(parts[0]).matches()) {
                options.put(parts[0], parts.length == 1 ? "" : decode(parts[1]));
            }
        }
    }

    /** No error quotes the URL, which may hold a password. */
    static Address parse(String url, @Nullable String user, @Nullable String password) {
        Matcher parts = URL.matcher(url);
        if (!parts.matches()) {
            throw new IllegalArgumentException(
                    url.matches("(?s)jdbc:(rideout:)?h2:.*")
                            ? "H2 has no log for CDC to read: use source: poll."
                            : "CDC needs a URL like jdbc:postgresql://host/database, or jdbc:mariadb: or jdbc:mysql:.");
        }
        Address address = new Address(parts);
        // The drivers, too, prefer what the URL says.
        if (user != null) {
            address.options.putIfAbsent("user", user);
        }
        if (password != null) {
            address.options.putIfAbsent("password", password);
        }
        return address;
    }

    boolean isPostgres() {
        return vendor.equals("postgresql");
    }

    /** The driver's settings, with the login. */
    Map<String, String> options() {
        return options;
    }

    String url(Host host) {
        return "jdbc:" + vendor + "://" + host.name() + ":" + host.port() + "/" + database;
    }

    Properties properties() {
        Properties properties = new Properties();
        properties.putAll(options);
        return properties;
    }

    /** What keeps a silent server from hanging a connection, in the driver's units. */
    Map<String, String> limits(Duration patience) {
        String limit = Long.toString(isPostgres() ? patience.toSeconds() : patience.toMillis());
        return Map.of("connectTimeout", limit, "socketTimeout", limit);
    }

    /** Connects to the first host that answers this question with true. */
    Link connect(String isWritable, Duration patience) throws SQLException {
        Properties properties = properties();
        properties.putAll(limits(patience));
        SQLException failure = null;
        for (Host host : hosts) {
            try {
                Connection connection = DriverManager.getConnection(url(host), properties);
                Link link = new Link(host, connection);
                boolean writable = false;
                try {
                    writable = link.is(isWritable);
                } finally {
                    if (!writable) {
                        link.close();
                    }
                }
                if (writable) {
                    return link;
                }
            } catch (SQLException e) {
                failure = e;
            }
        }
        throw failure != null
                ? failure
                : new SQLTransientConnectionException("CDC found no writable server at the URL's hosts.", "08001");
    }

    private String decode(String value) {
        try {
            // MariaDB's driver alone takes values as they stand.
            return vendor.equals("mariadb") ? value : URLDecoder.decode(value, UTF_8);
        } catch (IllegalArgumentException quotesTheValue) {
            throw new IllegalArgumentException("A setting in the URL has a % without two hex digits after it.");
        }
    }
}
