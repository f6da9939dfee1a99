package dev.rideout.testkit;

import java.time.Duration;

/** What a fault does to one request. Each resets the client. */
sealed interface Blow {
    /** The server never sees the request. */
    record DropRequest() implements Blow {}

    /** The server carries the request out, and the client never hears of it. */
    record DropReply() implements Blow {}

    /** The server sees the request when the client has long gone. */
    record DeliverLate(Duration delay) implements Blow {}
}
