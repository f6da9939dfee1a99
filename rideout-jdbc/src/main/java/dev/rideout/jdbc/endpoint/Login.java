package dev.rideout.jdbc.endpoint;

import java.util.Properties;

/** What a vendor's driver needs to log in. The password may be in either part, and neither is changed afterwards. */
public record Login(String url, Properties properties) {
    /** Empty if the URL names the user, which is then the same for all logins to an endpoint. */
    String user() {
        return String.valueOf(properties.getOrDefault("user", ""));
    }

    @Override
    public String toString() {
        return "Login[user=" + user() + "]";
    }
}
