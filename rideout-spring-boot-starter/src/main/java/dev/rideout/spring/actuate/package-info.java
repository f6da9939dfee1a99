/** Health, the {@code rideout} endpoint, meters and alerts. */
@NullMarked
package dev.rideout.spring.actuate;

import org.jspecify.annotations.NullMarked;
