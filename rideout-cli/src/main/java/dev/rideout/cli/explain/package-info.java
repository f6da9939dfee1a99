/** {@code rideout explain}: what a policy will do. */
@NullMarked
package dev.rideout.cli.explain;

import org.jspecify.annotations.NullMarked;
