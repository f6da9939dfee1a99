/** A short program for each feature. Each causes a fault and prints what came of it: {@code examples/run NAME}. */
@NullMarked
package dev.rideout.examples;

import org.jspecify.annotations.NullMarked;
