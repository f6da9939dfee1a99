package dev.rideout.cdc;

import java.sql.DriverManager;
import java.sql.DriverPropertyInfo;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;

/** The binlog of MariaDB or MySQL. The server keeps nothing for a reader, so each relay reads for itself. */
record Binlog(Address address, String schema, Pace pace) implements ChangeLog {
    private static final int ACCESS_DENIED = 1227;
    private static final int XA_REFUSED = 1401;

    /** What a server must have, of the settings that it knows. */
    private static final List<Map.Entry<String, String>> NEEDED = List.of(
            Map.entry("log_bin", "ON"),
            Map.entry("binlog_format", "ROW"),
            Map.entry("binlog_row_image", "FULL"),
            // Debezium passes over compressed rows, and a heartbeat is too small to be one.
            Map.entry("log_bin_compress", "OFF"),
            Map.entry("binlog_order_commits", "ON"));

    /** Debezium's names for the TLS settings of either driver. */
    private static final Map<String, String> STORES = Map.of(
            "trustStore", "truststore",
            "trustStorePassword", "truststore.password",
            "keyStore", "keystore",
            "keyStorePassword", "keystore.password",
            "trustCertificateKeyStoreUrl", "truststore",
            "trustCertificateKeyStorePassword", "truststore.password",
            "clientCertificateKeyStoreUrl", "keystore",
            "clientCertificateKeyStorePassword", "keystore.password");

    @Override
    public void check() throws SQLException {
        try (Link link = connect()) {
            check(link);
        }
    }

    @Override
    public Optional<Tap> tap() throws SQLException {
        Link link = connect();
        try {
            check(link);
            return Optional.of(new Tap(settings(link), link));
        } catch (SQLException | RuntimeException e) {
            link.close();
            throw e;
        }
    }

    /** Debezium says nothing when the server closes the stream, as in a restart. */
    @Override
    public boolean attend(Tap tap) throws SQLException {
        if (!tap.link().connection().isValid((int) Math.max(1, pace.timeout().toSeconds()))) {
            return false;
        }
        // After a SET GLOBAL, heartbeats may go on coming through while messages don't.
        checkSettings(tap.link());
        return true;
    }

    /** Commits become visible in the binlog's order, but an XA transaction's rows are logged when it is prepared. */
    @Override
    public Set<String> stragglers() throws SQLException {
        Set<String> prepared = new HashSet<>();
        try (Link link = connect();
                Statement statement = link.connection().createStatement();
                ResultSet rows = statement.executeQuery("XA RECOVER")) {
            while (rows.next()) {
                prepared.add(HexFormat.of().formatHex(rows.getBytes("data")));
            }
        } catch (SQLException e) {
            // MySQL lists them only for a user with XA_RECOVER_ADMIN.
            if (e.getErrorCode() != ACCESS_DENIED && e.getErrorCode() != XA_REFUSED) {
                throw e;
            }
        }
        return prepared;
    }

    @Override
    public boolean release() {
        return true;
    }

    @Override
    public boolean remove() {
        return false;
    }

    private Link connect() throws SQLException {
        return address.connect("SELECT @@read_only IN ('0', 'OFF')", pace.patience());
    }

    private void check(Link link) throws SQLException {
        checkSettings(link);
        if (!mayListLogs(link)
                || link.list("SHOW GRANTS").stream()
                        .noneMatch(
                                grant -> grant.matches(
                                        "(?s)GRANT [A-Z_, ]*(ALL PRIVILEGES|REPLICATION (SLAVE|REPLICA))(,[A-Z_, ]*)? ON \\*\\.\\* .*"))) {
            throw new Unfit("CDC needs rights that this user lacks. As an administrator, run:"
                    + " GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO "
                    + link.text("SELECT CURRENT_USER()").replaceFirst("(.*)@(.*)", "'$1'@'$2'"));
        }
        if (!link.is(
                "SELECT 1 FROM information_schema.tables WHERE table_schema = ? AND table_name = 'outbox'", schema)) {
            throw new Unfit("The user for CDC sees no outbox in the schema " + schema
                    + ". Check the URL, and its right to SELECT.");
        }
        if (!isMariaDb(link)) {
            try {
                Class.forName("com.mysql.cj.jdbc.Driver", false, getClass().getClassLoader());
            } catch (ClassNotFoundException e) {
                throw new Unfit("CDC on MySQL needs MySQL Connector/J on the class path.");
            }
        }
    }

    private static void checkSettings(Link link) throws SQLException {
        Map<String, String> actual = new HashMap<>();
        String names = NEEDED.stream().map(Map.Entry::getKey).collect(Collectors.joining("', '", "('", "')"));
        try (Statement statement = link.connection().createStatement();
                ResultSet rows = statement.executeQuery("SHOW GLOBAL VARIABLES WHERE Variable_name IN " + names)) {
            while (rows.next()) {
                actual.put(rows.getString(1), rows.getString(2));
            }
        }
        for (Map.Entry<String, String> needed : NEEDED) {
            Unfit.require(
                    needed.getKey(),
                    needed.getValue(),
                    actual.getOrDefault(needed.getKey(), needed.getValue()),
                    "Set it in my.cnf, and restart the server.");
        }
    }

    private static boolean mayListLogs(Link link) throws SQLException {
        try {
            link.execute("SHOW BINARY LOGS");
            return true;
        } catch (SQLException e) {
            if (e.getErrorCode() == ACCESS_DENIED) {
                return false;
            }
            throw e;
        }
    }

    private static boolean isMariaDb(Link link) throws SQLException {
        return link.text("SELECT VERSION()").contains("MariaDB");
    }

    private Map<String, String> settings(Link link) throws SQLException {
        boolean mariaDb = isMariaDb(link);
        Map<String, String> settings = new HashMap<>();
        address.options().forEach((key, value) -> settings.put("database." + key, value));
        address.limits(pace.patience()).forEach((key, value) -> settings.put("database." + key, value));
        STORES.forEach((option, name) -> {
            String value = address.options().get(option);
            if (value != null) {
                settings.put("database.ssl." + name, name.endsWith("store") ? value.replaceFirst("^file:", "") : value);
            }
        });
        settings.putAll(Map.of(
                "connector.class",
                mariaDb
                        ? "io.debezium.connector.mariadb.MariaDbConnector"
                        : "io.debezium.connector.mysql.MySqlConnector",
                "database.ssl.mode",
                sslMode(link, mariaDb),
                // The server ends the stream of another reader with the same number.
                "database.server.id",
                Integer.toString(ThreadLocalRandom.current().nextInt(1 << 30, Integer.MAX_VALUE)),
                "database.include.list",
                schema,
                "connect.timeout.ms",
                Long.toString(pace.patience().toMillis()),
                "connect.keep.alive",
                "false",
                "use.nongraceful.disconnect",
                "true",
                "snapshot.locking.mode",
                "none",
                "include.schema.changes",
                "false"));
        settings.putAll(Map.of(
                "schema.history.internal", "io.debezium.relational.history.MemorySchemaHistory",
                "schema.history.internal.store.only.captured.tables.ddl", "true",
                "schema.history.internal.store.only.captured.databases.ddl", "true",
                // Statements in the log are anybody's, and may hold secrets: none is parsed, kept or logged.
                "schema.history.internal.ddl.filter", "(?s).*"));
        return settings;
    }

    /** The driver is asked, since it knows its default and its older settings. */
    private String sslMode(Link link, boolean mariaDb) throws SQLException {
        String url = address.url(link.host());
        for (DriverPropertyInfo property : DriverManager.getDriver(url).getPropertyInfo(url, address.properties())) {
            if (property.name.equals("sslMode")) {
                return switch (String.valueOf(property.value)
                        .toLowerCase(Locale.ROOT)
                        .replace('_', '-')) {
                    case "disable", "disabled" -> mariaDb ? "disable" : "disabled";
                    case "preferred" -> !mariaDb ? "preferred" : isEncrypted(link) ? "trust" : "disable";
                    case "trust", "required" -> mariaDb ? "trust" : "required";
                    case "verify-ca" -> mariaDb ? "verify-ca" : "verify_ca";
                    default -> mariaDb ? "verify-full" : "verify_identity";
                };
            }
        }
        throw new Unfit("The JDBC driver doesn't tell its sslMode, which CDC needs.");
    }

    private static boolean isEncrypted(Link link) throws SQLException {
        return link.is(
                "SELECT variable_value <> '' FROM information_schema.session_status WHERE variable_name = 'SSL_CIPHER'");
    }
}
