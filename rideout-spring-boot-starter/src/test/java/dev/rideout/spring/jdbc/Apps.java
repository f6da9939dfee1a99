package dev.rideout.spring.jdbc;

import dev.rideout.Event;
import dev.rideout.Listener;
import dev.rideout.testkit.DatabaseServer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Import;

/** Starts small applications. */
final class Apps {
    private Apps() {}

    @EnableAutoConfiguration
    @Import({Work.class, Heard.class})
    static class App {}

    static class Heard implements Listener {
        final List<Event> events = new CopyOnWriteArrayList<>();

        @Override
        public void on(Event event) {
            events.add(event);
        }
    }

    static List<String> at(String url, DatabaseServer server) {
        return List.of(
                "spring.datasource.url=" + url,
                "spring.datasource.username=" + server.user().name(),
                "spring.datasource.password=" + server.user().password());
    }

    static ConfigurableApplicationContext jpa(List<String> database, String... properties) {
        return start(new ArrayList<>(database), properties);
    }

    static ConfigurableApplicationContext jdbc(List<String> database, String... properties) {
        List<String> all = new ArrayList<>(database);
        all.add("spring.data.jpa.repositories.enabled=false");
        all.add("spring.autoconfigure.exclude="
                + "org.springframework.boot.hibernate.autoconfigure.HibernateJpaAutoConfiguration,"
                + "org.springframework.boot.autoconfigure.orm.jpa.HibernateJpaAutoConfiguration");
        return start(all, properties);
    }

    private static ConfigurableApplicationContext start(List<String> all, String... properties) {
        all.addAll(List.of(properties));
        return new SpringApplicationBuilder(App.class)
                .web(WebApplicationType.NONE)
                .properties("spring.main.banner-mode=off")
                .run(all.stream().map(property -> "--" + property).toArray(String[]::new));
    }
}
