package dev.rideout.jdbc;

import dev.rideout.jdbc.endpoint.Login;
import dev.rideout.jdbc.endpoint.RideoutUrl;
import java.util.Objects;

/** A user, and its password or token. See {@link CredentialsSupplier} for an example. */
public record Credentials(String user, String password) {
    public Credentials {
        Objects.requireNonNull(user, "user");
        Objects.requireNonNull(password, "password");
    }

    Login loginTo(RideoutUrl url) {
        return url.replacing(user, password);
    }

    /** Leaves the password out. */
    @Override
    public String toString() {
        return "Credentials[user=" + user + "]";
    }
}
