package dev.rideout.spring.jdbc;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.rideout.jdbc.Credentials;
import dev.rideout.spring.DataSourceCredentials;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.PostgresServer;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

/** The password changes, and the pool opens no connection with the new one before its only connection is lost. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class RotationTest {
    @AutoClose
    private final PostgresServer server = PostgresServer.launch();

    @AutoClose
    private final FaultProxy proxy = FaultProxy.before(server);

    private final JdbcTemplate admin = new JdbcTemplate(new DriverManagerDataSource(
            server.url(), server.admin().name(), server.admin().password()));
    private final AtomicReference<String> password = new AtomicReference<>();

    static class Tokens {
        private final Supplier<String> source;

        Tokens(Supplier<String> source) {
            this.source = source;
        }

        String current() {
            return source.get();
        }
    }

    static class Login {
        // docs:begin spring-credentials
        @Bean
        DataSourceCredentials credentials(Tokens tokens) {
            return new DataSourceCredentials("dataSource", () -> new Credentials("app", tokens.current()));
        }
        // docs:end
    }

    private void changePassword(String to) {
        admin.execute("ALTER USER app PASSWORD '" + to + "'");
        password.set(to);
    }

    private ApplicationContextRunner application(String bean, String poolsPassword) {
        changePassword("first");
        return new ApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(RideoutJdbcAutoConfiguration.class))
                .withBean(Tokens.class, () -> new Tokens(password::get))
                .withBean(bean, HikariDataSource.class, () -> {
                    HikariDataSource pool = new HikariDataSource();
                    pool.setJdbcUrl(server.url(proxy));
                    pool.setUsername("app");
                    pool.setPassword(poolsPassword);
                    pool.setMaximumPoolSize(1);
                    return pool;
                });
    }

    private void assertRidesOutAReset(DataSource source, Runnable rotation) throws SQLException {
        try (Connection connection = source.getConnection();
                Statement statement = connection.createStatement()) {
            rotation.run();
            assertThat(proxy.resetAll()).isPositive();
            assertThat(statement.execute("SELECT 1")).isTrue();
        }
    }

    @Test
    void aPasswordThatIsGivenToThePoolIsUsedAtOnce() {
        application("dataSource", "first").run(context -> {
            HikariDataSource pool = context.getBean(HikariDataSource.class);
            assertRidesOutAReset(pool, () -> {
                changePassword("second");
                pool.getHikariConfigMXBean().setPassword("second");
            });
        });
    }

    @Test
    void aSupplierTakesThePlaceOfThePoolsPassword() {
        application("dataSource", "stale")
                .withUserConfiguration(Login.class)
                .run(context ->
                        assertRidesOutAReset(context.getBean(DataSource.class), () -> changePassword("second")));
    }

    @Test
    void aSupplierForNoDataSourceStopsStartUp() {
        application("orders", "first")
                .withUserConfiguration(Login.class)
                .run(context -> assertThat(context).getFailure().hasMessageContainingAll("'dataSource'", "[orders]"));
    }
}
