/** The parts that Rideout's other modules are built from. Applications use {@code dev.rideout}. */
@NullMarked
package dev.rideout.spi;

import org.jspecify.annotations.NullMarked;
