/** What Rideout needs to know of a database and its driver. Each one has a folder below. */
@NullMarked
package dev.rideout.jdbc.dialect;

import org.jspecify.annotations.NullMarked;
