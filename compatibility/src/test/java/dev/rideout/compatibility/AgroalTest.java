package dev.rideout.compatibility;

import io.agroal.api.AgroalDataSource;
import io.agroal.api.configuration.AgroalConnectionPoolConfiguration.ConnectionValidator;
import io.agroal.api.configuration.supplier.AgroalDataSourceConfigurationSupplier;
import io.agroal.api.security.NamePrincipal;
import io.agroal.api.security.SimplePassword;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AgroalTest {
    @ParameterizedTest
    @CsvSource({"POSTGRESQL, false", "POSTGRESQL, true", "MARIADB, true"})
    void itsConnectionsComeThrough(Engine engine, boolean validateOnBorrow) throws Exception {
        try (var stage = new Stage(engine);
                AgroalDataSource pool = AgroalDataSource.from(new AgroalDataSourceConfigurationSupplier()
                        .connectionPoolConfiguration(settings -> settings.maxSize(Ordeal.THREADS)
                                .connectionValidator(ConnectionValidator.defaultValidator())
                                .validateOnBorrow(validateOnBorrow)
                                .connectionFactoryConfiguration(factory -> factory.jdbcUrl(stage.url())
                                        .principal(new NamePrincipal(stage.user))
                                        .credential(new SimplePassword(stage.password)))))) {
            Ordeal.createTables(stage);

            Ordeal.endure(stage, pool, (thread, number) -> Ordeal.purchase(pool, number));
        }
    }
}
