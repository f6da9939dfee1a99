/** The relay's threads, and the order that they keep. */
@NullMarked
package dev.rideout.outbox.relay;

import org.jspecify.annotations.NullMarked;
