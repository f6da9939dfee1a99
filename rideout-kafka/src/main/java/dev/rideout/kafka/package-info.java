/** Kafka as a destination of the outbox. */
@NullMarked
package dev.rideout.kafka;

import org.jspecify.annotations.NullMarked;
