/** The parts of {@link dev.rideout.outbox.Webhook}. */
@NullMarked
package dev.rideout.outbox.webhook;

import org.jspecify.annotations.NullMarked;
