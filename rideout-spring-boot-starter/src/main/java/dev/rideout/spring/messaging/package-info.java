/** The outbox, the inbox, the relay and the consumers, as beans. */
@NullMarked
package dev.rideout.spring.messaging;

import org.jspecify.annotations.NullMarked;
