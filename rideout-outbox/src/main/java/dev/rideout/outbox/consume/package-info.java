/** What the consumers of every broker share. */
@NullMarked
package dev.rideout.outbox.consume;

import org.jspecify.annotations.NullMarked;
