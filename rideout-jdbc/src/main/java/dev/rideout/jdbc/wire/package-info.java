/** The socket under a vendor's connection, supplied by Rideout so that it can be watched and closed. */
@NullMarked
package dev.rideout.jdbc.wire;

import org.jspecify.annotations.NullMarked;
