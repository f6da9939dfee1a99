/** What all connections to one database share, and the physical connection. */
@NullMarked
package dev.rideout.jdbc.endpoint;

import org.jspecify.annotations.NullMarked;
