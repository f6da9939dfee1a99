/** The outbox's tables, and all SQL on them. */
@NullMarked
package dev.rideout.outbox.store;

import org.jspecify.annotations.NullMarked;
