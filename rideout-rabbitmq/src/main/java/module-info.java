import org.jspecify.annotations.NullMarked;

/** RabbitMQ as a destination of the outbox, and a retrying consumer. */
@NullMarked
@SuppressWarnings({"requires-automatic", "requires-transitive-automatic"
}) // the client names its module in its manifest
module dev.rideout.rabbitmq {
    requires static org.jspecify;
    requires transitive dev.rideout.outbox;
    requires transitive com.rabbitmq.client;
    requires org.slf4j;

    exports dev.rideout.rabbitmq;
}
