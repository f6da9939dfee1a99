package dev.rideout.jdbc.replay;

import dev.rideout.jdbc.endpoint.Link;
import java.sql.SQLException;

/** One thing that a transaction did, with what the application saw of it. */
public interface Step {
    /**
     * Does it again.
     *
     * @return whether the application would have seen the same
     * @throws SQLException if the connection is lost, or something fails that didn't the first time
     */
    boolean replay(Link link) throws SQLException;

    Target target();
}
