/** {@code rideout drill}: loads a database, breaks it, and audits every write. */
@NullMarked
package dev.rideout.cli.drill;

import org.jspecify.annotations.NullMarked;
