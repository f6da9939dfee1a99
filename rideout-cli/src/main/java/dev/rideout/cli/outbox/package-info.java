/** {@code rideout outbox} and {@code rideout dead}: an outbox's backlog and dead letters, for an operator. */
@NullMarked
package dev.rideout.cli.outbox;

import org.jspecify.annotations.NullMarked;
