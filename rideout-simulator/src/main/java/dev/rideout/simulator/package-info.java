/** Runs the real core on the virtual clock: a fleet through an outage, one process, or clients in contention. */
@NullMarked
package dev.rideout.simulator;

import org.jspecify.annotations.NullMarked;
