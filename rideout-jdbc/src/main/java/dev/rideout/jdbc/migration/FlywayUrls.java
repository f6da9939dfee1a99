package dev.rideout.jdbc.migration;

import dev.rideout.jdbc.RideoutDriver;
import dev.rideout.jdbc.endpoint.RideoutUrl;
import java.sql.Connection;
import java.sql.Types;
import org.flywaydb.core.api.ResourceProvider;
import org.flywaydb.core.api.configuration.Configuration;
import org.flywaydb.core.internal.database.base.BaseDatabaseType;
import org.flywaydb.core.internal.database.base.Database;
import org.flywaydb.core.internal.jdbc.JdbcConnectionFactory;
import org.flywaydb.core.internal.jdbc.StatementInterceptor;
import org.flywaydb.core.internal.parser.Parser;
import org.flywaydb.core.internal.parser.ParsingContext;

/**
 * Lets Flyway open a URL: {@code Flyway.configure().dataSource("jdbc:rideout:postgresql://db/shop", user, password)}.
 * It claims no connection, so Flyway's own support for the database does all the rest.
 */
public final class FlywayUrls extends BaseDatabaseType {
    @Override
    public String getName() {
        return "Rideout";
    }

    @Override
    public boolean handlesJDBCUrl(String url) {
        return RideoutUrl.accepts(url);
    }

    @Override
    public String getDriverClass(String url, ClassLoader classLoader) {
        return RideoutDriver.class.getName();
    }

    @Override
    public boolean handlesDatabaseProductNameAndVersion(String name, String version, Connection connection) {
        return false;
    }

    @Override
    public int getNullType() {
        return Types.NULL;
    }

    @Override
    public Database<?> createDatabase(
            Configuration configuration, JdbcConnectionFactory connections, StatementInterceptor interceptor) {
        throw noDatabase();
    }

    @Override
    public Parser createParser(Configuration configuration, ResourceProvider resources, ParsingContext context) {
        throw noDatabase();
    }

    private static UnsupportedOperationException noDatabase() {
        return new UnsupportedOperationException("Rideout is a driver, not a type of database.");
    }
}
