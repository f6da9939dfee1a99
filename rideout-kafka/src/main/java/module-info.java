import org.jspecify.annotations.NullMarked;

/** Kafka as a destination of the outbox, and a consumer with retries and dead letters. */
@NullMarked
@SuppressWarnings("requires-transitive-automatic") // a Deserializer is part of the API
module dev.rideout.kafka {
    requires static org.jspecify;
    requires transitive dev.rideout.outbox;
    requires transitive kafka.clients;
    requires org.slf4j;

    exports dev.rideout.kafka;
}
