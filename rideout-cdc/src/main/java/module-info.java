import org.jspecify.annotations.NullMarked;

/** Wakes the outbox's relay from the database's log. */
@NullMarked
module dev.rideout.cdc {
    requires static org.jspecify;
    requires transitive dev.rideout.outbox;
    requires connect.api;
    requires debezium.api;
    requires debezium.embedded;
    requires org.slf4j;

    exports dev.rideout.cdc;
}
