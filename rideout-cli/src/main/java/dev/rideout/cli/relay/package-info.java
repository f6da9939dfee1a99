/** {@code rideout relay FILE}: the file, and the process that delivers an outbox's messages. */
@NullMarked
package dev.rideout.cli.relay;

import org.jspecify.annotations.NullMarked;
