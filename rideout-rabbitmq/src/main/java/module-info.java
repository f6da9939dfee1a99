import org.jspecify.annotations.NullMarked;

/** RabbitMQ as a destination of the outbox. */
@NullMarked
module dev.rideout.rabbitmq {
    requires transitive dev.rideout.outbox;
}
