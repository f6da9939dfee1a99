/** {@code rideout schema} and {@code rideout outcome}: Rideout's tables and the commit guard, for an administrator. */
@NullMarked
package dev.rideout.cli.guard;

import org.jspecify.annotations.NullMarked;
