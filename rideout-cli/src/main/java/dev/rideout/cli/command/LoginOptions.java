package dev.rideout.cli.command;

import java.sql.SQLException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** {@code --url} and {@code --user}, with the password from the environment or a prompt. */
public final class LoginOptions {
    private static final String PASSWORD_VARIABLE = "RIDEOUT_PASSWORD";

    @Option(names = "--url", paramLabel = "URL", description = "A JDBC URL, the vendor's or a jdbc:rideout: one.")
    private @Nullable String url;

    @Option(
            names = "--user",
            paramLabel = "NAME",
            description = "The database user. The password comes from " + PASSWORD_VARIABLE + ", or a prompt.")
    private @Nullable String user;

    public Optional<String> url() {
        if (url == null && user != null) {
            throw new UsageException("--user needs --url.");
        }
        return Optional.ofNullable(url);
    }

    /** Returns a login that the server has accepted. Asks for a password only if the server wants one. */
    public Login logIn(Terminal terminal) {
        String given = url().orElseThrow(() -> new UsageException("Name the database with --url."));
        Vendor vendor = Vendor.ofUrl(given);
        if (Login.hasUserInfo(given)) {
            throw new UsageException(
                    "A JDBC URL takes no user@ before its host: use --user, and " + PASSWORD_VARIABLE + ".");
        }
        String password = terminal.environment().get(PASSWORD_VARIABLE);
        var login = new Login(vendor, Vendor.driverUrl(given), user, password);
        try {
            return checked(login);
        } catch (SQLException e) {
            if (password != null || !vendor.wantsPassword(e)) {
                throw new UsageException("Cannot connect", e);
            }
            String typed = terminal.askSecret()
                    .apply("Password: ")
                    .orElseThrow(
                            () -> new UsageException("Cannot connect, and " + PASSWORD_VARIABLE + " is not set", e));
            try {
                return checked(new Login(vendor, login.url(), user, typed));
            } catch (SQLException again) {
                throw new UsageException("Cannot connect", again);
            }
        }
    }

    private static Login checked(Login login) throws SQLException {
        login.connect().close();
        return login;
    }
}
