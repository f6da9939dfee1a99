/** A clock on which hours of retries and probes take no real time. */
@NullMarked
package dev.rideout.testkit.clock;

import org.jspecify.annotations.NullMarked;
