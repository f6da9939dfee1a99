package dev.rideout.testkit;

import java.util.UUID;

/**
 * A user of a private server.
 *
 * <pre>{@code
 * DriverManager.getConnection(server.url(), server.user().name(), server.user().password());
 * }</pre>
 */
public record Account(String name, String password) {
    static Account withRandomPassword(String name) {
        return new Account(name, UUID.randomUUID().toString());
    }

    @Override
    public String toString() {
        return name;
    }
}
