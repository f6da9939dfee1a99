/** Finds and drops the replication slot that a killed CDC relay leaves on PostgreSQL, with or without CDC at hand. */
@NullMarked
package dev.rideout.outbox.slot;

import org.jspecify.annotations.NullMarked;
