/** The transactional outbox, its relay, jobs and dead letters. */
@NullMarked
package dev.rideout.outbox;

import org.jspecify.annotations.NullMarked;
