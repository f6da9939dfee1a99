import org.jspecify.annotations.NullMarked;

/** A virtual clock, a fault proxy and private servers. */
@NullMarked
module dev.rideout.testkit {
    requires static org.jspecify;
    requires transitive dev.rideout;
    requires transitive java.sql;
    requires static com.h2database;
    requires static org.junit.jupiter.api;

    exports dev.rideout.testkit;
    exports dev.rideout.testkit.clock;
    exports dev.rideout.testkit.junit;
    exports dev.rideout.testkit.child to
            dev.rideout.cli;
}
