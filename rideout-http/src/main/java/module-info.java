import org.jspecify.annotations.NullMarked;

/** Retries and failover for HTTP clients. */
@NullMarked
module dev.rideout.http {
    requires static org.jspecify;
    requires transitive dev.rideout;
    requires transitive java.net.http;
    requires org.slf4j;
    requires static jakarta.servlet;
    requires static okhttp3;

    exports dev.rideout.http;
    exports dev.rideout.http.okhttp;
    exports dev.rideout.http.servlet;
}
