package dev.rideout.http.call;

import org.jspecify.annotations.Nullable;

/** A response whose headers have arrived, and whose body no caller has seen. */
public interface Reply {
    int status();

    @Nullable
    String header(String name);

    /** Lets go of the body, without waiting for the rest of it. */
    void discard();
}
