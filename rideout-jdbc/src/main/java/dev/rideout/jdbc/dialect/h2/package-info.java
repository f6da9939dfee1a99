/** H2, as a server or embedded. */
@NullMarked
package dev.rideout.jdbc.dialect.h2;

import org.jspecify.annotations.NullMarked;
