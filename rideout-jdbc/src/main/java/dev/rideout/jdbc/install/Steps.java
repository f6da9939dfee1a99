package dev.rideout.jdbc.install;

import java.sql.SQLException;

/** Work that creates objects. */
public interface Steps {
    void run() throws SQLException;
}
