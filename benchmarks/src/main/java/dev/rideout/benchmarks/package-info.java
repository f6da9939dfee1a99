/** Benchmarks, run by {@code scripts/bench}. */
@NullMarked
package dev.rideout.benchmarks;

import org.jspecify.annotations.NullMarked;
