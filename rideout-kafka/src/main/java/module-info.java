import org.jspecify.annotations.NullMarked;

/** Kafka as a destination of the outbox. */
@NullMarked
module dev.rideout.kafka {
    requires static transitive org.jspecify;
    requires transitive dev.rideout.outbox;
    requires kafka.clients;

    exports dev.rideout.kafka;
}
