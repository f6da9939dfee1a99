package dev.rideout.cli.command;

import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.Map;
import java.util.Properties;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** How to reach a database with its vendor's driver: {@code try (Connection c = login.connect())}. */
public record Login(
        Vendor vendor,
        String url,
        @Nullable String user,
        @Nullable String password) {

    /** Whether there is a {@code user@} before the host, which drivers would take for a part of its name. */
    public static boolean hasUserInfo(String url) {
        return url.matches("(?s)[^?;]*//[^/?;]*@.*");
    }

    public Connection connect() throws SQLException {
        return DriverManager.getConnection(url, properties(vendor.loginLimits()));
    }

    /** A small pool of plain connections, which the caller closes. */
    public HikariDataSource pool() {
        var pool = new HikariDataSource();
        pool.setJdbcUrl(url);
        pool.setDataSourceProperties(properties(vendor.loginLimits()));
        pool.setMinimumIdle(0);
        pool.setMaximumPoolSize(2);
        return pool;
    }

    /** The credentials, and those of the defaults that the URL leaves open: H2 refuses a setting that comes twice. */
    public Properties properties(Map<String, String> defaults) {
        var properties = new Properties();
        defaults.forEach((key, value) -> {
            if (!url.matches("(?is).*[?&;]" + Pattern.quote(key) + "=.*")) {
                properties.setProperty(key, value);
            }
        });
        if (user != null) {
            properties.setProperty("user", user);
        }
        if (password != null) {
            properties.setProperty("password", password);
        }
        return properties;
    }

    public Login at(String otherUrl) {
        return new Login(vendor, otherUrl, user, password);
    }

    /** Leaves out the URL too, which may hold a password. */
    @Override
    public String toString() {
        return "Login[" + vendor + "]";
    }
}
