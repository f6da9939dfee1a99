package dev.rideout.jdbc;

/**
 * Gives the credentials that are valid now. It is asked before each login, from any thread, so it should keep what is
 * costly to fetch.
 *
 * <pre>{@code
 * Database.builder(url).credentials(() -> new Credentials("app", Files.readString(tokenFile))).open();
 * }</pre>
 */
@FunctionalInterface
public interface CredentialsSupplier {
    /** If this throws, the last credentials that it gave are used. */
    Credentials get() throws Exception;
}
