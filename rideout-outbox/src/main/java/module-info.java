import org.jspecify.annotations.NullMarked;

/** The transactional outbox, its relay, jobs and dead letters. */
@NullMarked
module dev.rideout.outbox {
    requires static org.jspecify;
    requires transitive dev.rideout;
    requires transitive java.net.http;
    requires transitive java.sql;
    requires com.cronutils;
    requires com.fasterxml.jackson.core;
    requires dev.rideout.jdbc;
    requires org.slf4j;

    exports dev.rideout.outbox;
    exports dev.rideout.outbox.slot to
            dev.rideout.cdc;
    exports dev.rideout.outbox.engine to
            dev.rideout.kafka,
            dev.rideout.rabbitmq;
    exports dev.rideout.outbox.consume to
            dev.rideout.kafka,
            dev.rideout.rabbitmq;
}
