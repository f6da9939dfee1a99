package shop;

import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.PostgresServer;
import javax.sql.DataSource;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;

@SpringBootApplication
public class Main {
    public static void main(String[] args) throws Exception {
        try (DatabaseServer server = PostgresServer.launch();
                ConfigurableApplicationContext off = start(server, "--rideout.enabled=false");
                ConfigurableApplicationContext on = start(server)) {
            Restart.check(
                    server, off.getBean(DataSource.class)::getConnection, on.getBean(DataSource.class)::getConnection);
        }
    }

    private static ConfigurableApplicationContext start(DatabaseServer server, String... args) {
        return new SpringApplicationBuilder(Main.class)
                .properties(
                        "spring.datasource.url=" + server.url(),
                        "spring.datasource.username=" + server.user().name(),
                        "spring.datasource.password=" + server.user().password())
                .run(args);
    }
}
