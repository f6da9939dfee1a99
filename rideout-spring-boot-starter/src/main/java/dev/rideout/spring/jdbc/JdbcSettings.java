package dev.rideout.spring.jdbc;

import dev.rideout.jdbc.RideoutDriver;
import dev.rideout.spi.Settings;
import dev.rideout.spring.setup.BadSettingException;
import dev.rideout.spring.setup.Sections;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.Environment;

/** {@code rideout.jdbc.*}, and over it {@code rideout.datasources.<bean name>.*}. */
final class JdbcSettings {
    private static final String COMMON = "rideout.jdbc";
    private static final String NAMED = "rideout.datasources";
    private static final String ENABLED = "enabled";

    private final Sections sections;
    private final Environment environment;

    JdbcSettings(Environment environment) {
        this.sections = new Sections(environment);
        this.environment = environment;
    }

    /** Whether the application has set the {@code connection-timeout} of Boot's own pool. */
    boolean setsConnectionTimeout(String bean) {
        return bean.equals("dataSource")
                && Binder.get(environment)
                        .bind("spring.datasource.hikari.connection-timeout", String.class)
                        .isBound();
    }

    /** The driver's properties for a bean, or nothing if it is to be left alone. */
    Optional<Properties> of(String bean) {
        Map<String, String> settings = new HashMap<>();
        sections.journal().ifPresent(file -> settings.put("journal", file));
        settings.putAll(read(COMMON));
        for (String name : sections.names(NAMED)) {
            if (same(name, bean)) {
                settings.putAll(read(NAMED + "." + name));
            }
        }
        if ("false".equalsIgnoreCase(settings.remove(ENABLED))) {
            return Optional.empty();
        }
        Properties properties = new Properties();
        settings.forEach((key, value) -> properties.setProperty("rideout." + key, value));
        return Optional.of(properties);
    }

    /** Refuses a bad setting that no bean has read, and a section that is meant for a bean that doesn't exist. */
    void check(Collection<String> beans) {
        read(COMMON);
        for (String name : sections.names(NAMED)) {
            read(NAMED + "." + name);
            if (beans.stream().noneMatch(bean -> same(name, bean))) {
                throw new BadSettingException(
                        NAMED + "." + name,
                        "No DataSource bean has this name."
                                + (beans.isEmpty() ? "" : " Did you mean " + Settings.nearest(name, beans) + "?"));
            }
        }
    }

    private Map<String, String> read(String prefix) {
        Set<String> keys = new HashSet<>(RideoutDriver.keys());
        keys.add(ENABLED);
        Map<String, String> settings = sections.settings(prefix, keys);
        settings.forEach((key, value) -> {
            if (!key.equals(ENABLED)) {
                Sections.checked(prefix + "." + key, () -> RideoutDriver.policy(Map.of(key, value)));
            } else if (!value.equalsIgnoreCase("true") && !value.equalsIgnoreCase("false")) {
                throw new BadSettingException(prefix + "." + key, "Expected true or false.");
            }
        });
        return settings;
    }

    private static boolean same(String name, String bean) {
        return Sections.uniform(name).equals(Sections.uniform(bean));
    }
}
