import org.jspecify.annotations.NullMarked;

/** Micrometer meters for circuits, calls, databases, relays and consumers. */
@NullMarked
module dev.rideout.micrometer {
    requires static org.jspecify;
    requires transitive dev.rideout;
    requires transitive micrometer.core;
    requires static transitive dev.rideout.outbox;
    requires org.slf4j;

    exports dev.rideout.micrometer;

    provides dev.rideout.Listener with
            dev.rideout.micrometer.GlobalMeters;
}
