import org.jspecify.annotations.NullMarked;

/** Kafka as a destination of the outbox. */
@NullMarked
module dev.rideout.kafka {
    requires transitive dev.rideout.outbox;
}
