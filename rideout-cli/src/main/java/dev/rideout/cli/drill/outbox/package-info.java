/** {@code rideout drill --scenario outbox}: kills the relay, the broker and the database, and audits every message. */
@NullMarked
package dev.rideout.cli.drill.outbox;

import org.jspecify.annotations.NullMarked;
