package dev.rideout.jdbc.endpoint;

/**
 * Whom a logical connection logs in as.
 *
 * @param login the one that it was opened with
 * @param followsSupplier whether it becomes whichever user the endpoint's supplier names, as a pool's connections do
 */
public record Identity(Login login, boolean followsSupplier) {}
