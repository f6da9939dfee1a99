/** The simulated server and its clients. */
@NullMarked
package dev.rideout.simulator.fleet;

import org.jspecify.annotations.NullMarked;
