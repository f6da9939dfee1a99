/** Meters: {@link RideoutMeters} for events and circuits, and {@link OutboxMeters} for what waits in an outbox. */
@NullMarked
package dev.rideout.micrometer;

import org.jspecify.annotations.NullMarked;
