package dev.rideout.jdbc.endpoint;

import java.sql.SQLException;

/** How one attempt to connect went. */
public sealed interface Opening {
    record Opened(Link link) implements Opening {}

    /** The server is away, and the circuit has been told. */
    record Away(SQLException failure) implements Opening {}

    /** The server is up, and has no room for another connection just now. */
    record Busy(SQLException failure) implements Opening {}

    /** The server is up, and waiting won't change its answer. */
    record Refused(SQLException failure) implements Opening {}
}
