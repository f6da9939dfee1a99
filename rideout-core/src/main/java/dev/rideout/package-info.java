/** Retry, circuit, budget and bulkhead for one remote thing. */
@NullMarked
package dev.rideout;

import org.jspecify.annotations.NullMarked;
