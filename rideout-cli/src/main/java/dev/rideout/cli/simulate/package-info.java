/** {@code rideout simulate}: its flags and scenario file, and its results as a table, JSON or charts. */
@NullMarked
package dev.rideout.cli.simulate;

import org.jspecify.annotations.NullMarked;
