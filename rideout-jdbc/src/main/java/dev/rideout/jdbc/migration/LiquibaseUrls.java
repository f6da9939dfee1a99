package dev.rideout.jdbc.migration;

import dev.rideout.jdbc.RideoutDriver;
import dev.rideout.jdbc.endpoint.RideoutUrl;
import liquibase.database.DatabaseConnection;
import liquibase.database.core.UnsupportedDatabase;
import org.jspecify.annotations.Nullable;

/**
 * Lets Liquibase open a URL without being told the driver: {@code liquibase update --url jdbc:rideout:postgresql://…}.
 * It claims no connection, so Liquibase's own support for the database does all the rest.
 */
public final class LiquibaseUrls extends UnsupportedDatabase {
    @Override
    public String getShortName() {
        return "rideout";
    }

    @Override
    public @Nullable String getDefaultDriver(String url) {
        return RideoutUrl.accepts(url) ? RideoutDriver.class.getName() : null;
    }

    @Override
    public boolean isCorrectDatabaseImplementation(DatabaseConnection connection) {
        return false;
    }
}
