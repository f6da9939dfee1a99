package dev.rideout.spring;

import dev.rideout.jdbc.CredentialsSupplier;
import java.util.Objects;

/**
 * As a bean, gives one data source its user and password for each login, in place of its own.
 *
 * <pre>{@code
 * @Bean
 * DataSourceCredentials credentials(Tokens tokens) {
 *     return new DataSourceCredentials("dataSource", () -> new Credentials("app", tokens.current()));
 * }
 * }</pre>
 *
 * @param dataSource the name of the data source's bean, so that no secret is sent to another database
 */
public record DataSourceCredentials(String dataSource, CredentialsSupplier supplier) {
    public DataSourceCredentials {
        Objects.requireNonNull(dataSource, "dataSource");
        Objects.requireNonNull(supplier, "supplier");
    }
}
