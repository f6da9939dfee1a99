/** The {@code jdbc:rideout:} driver, and {@link dev.rideout.jdbc.Database} on top of it. */
@NullMarked
package dev.rideout.jdbc;

import org.jspecify.annotations.NullMarked;
