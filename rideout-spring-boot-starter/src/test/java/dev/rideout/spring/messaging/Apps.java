package dev.rideout.spring.messaging;

import dev.rideout.testkit.PostgresServer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;

/** Starts applications, and waits for what they do. */
final class Apps {
    /** Leaves JPA out, by its names in Boot 4 and 3. */
    static final String NO_JPA = "spring.autoconfigure.exclude="
            + "org.springframework.boot.hibernate.autoconfigure.HibernateJpaAutoConfiguration,"
            + "org.springframework.boot.data.jpa.autoconfigure.DataJpaRepositoriesAutoConfiguration,"
            + "org.springframework.boot.autoconfigure.orm.jpa.HibernateJpaAutoConfiguration,"
            + "org.springframework.boot.autoconfigure.data.jpa.JpaRepositoriesAutoConfiguration";

    private Apps() {}

    static ConfigurableApplicationContext start(List<Class<?>> sources, List<String> base, String... properties) {
        return new SpringApplicationBuilder(sources.toArray(Class<?>[]::new))
                .web(WebApplicationType.NONE)
                .registerShutdownHook(false)
                .properties(
                        "spring.main.banner-mode=off",
                        "spring.flyway.enabled=false",
                        "spring.liquibase.enabled=false",
                        "logging.level.org.apache.kafka=error")
                .properties(base.toArray(String[]::new))
                .properties(properties)
                .run();
    }

    static List<String> on(PostgresServer server, String database) {
        return List.of(
                "spring.datasource.url=" + server.url(server.port(), database),
                "spring.datasource.username=" + server.user().name(),
                "spring.datasource.password=" + server.user().password());
    }

    static void await(Callable<Boolean> condition) {
        org.awaitility.Awaitility.await()
                .atMost(Duration.ofSeconds(90))
                .pollInterval(Duration.ofMillis(20))
                .until(condition);
    }
}
