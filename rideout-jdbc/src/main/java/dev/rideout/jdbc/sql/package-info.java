/** Reads SQL just far enough to know what running it again, or losing its connection, would mean. */
@NullMarked
package dev.rideout.jdbc.sql;

import org.jspecify.annotations.NullMarked;
