package dev.rideout.jdbc.dialect;

import org.jspecify.annotations.Nullable;

/**
 * Something that a connection's SQL took and hasn't given up, for servers that can't list it.
 *
 * @param name null if it has none, or if only the server knows it
 */
public record Held(String kind, @Nullable String name) {}
