import org.jspecify.annotations.NullMarked;

/** Policy, retry, circuit, ramp, budget, bulkhead and events. */
@NullMarked
module dev.rideout {
    requires static org.jspecify;
    requires java.management;
    requires java.net.http;
    requires java.sql;
    requires org.slf4j;

    exports dev.rideout;
    exports dev.rideout.spi;

    uses dev.rideout.Listener;
}
