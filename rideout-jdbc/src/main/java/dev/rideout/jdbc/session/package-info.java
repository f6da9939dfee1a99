/** The logical connection, whose physical connection can be swapped. */
@NullMarked
package dev.rideout.jdbc.session;

import org.jspecify.annotations.NullMarked;
