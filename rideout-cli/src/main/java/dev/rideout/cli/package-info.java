/** The entry point of the {@code rideout} command. */
@NullMarked
package dev.rideout.cli;

import org.jspecify.annotations.NullMarked;
