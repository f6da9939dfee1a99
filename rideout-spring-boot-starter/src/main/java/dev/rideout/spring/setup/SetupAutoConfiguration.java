package dev.rideout.spring.setup;

import dev.rideout.Policy;
import dev.rideout.spi.Settings;
import java.util.Set;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.AbstractEnvironment;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.Environment;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/** Refuses the slips that no part would notice: a misspelt section, and a switch that is neither on nor off. */
@AutoConfiguration
public final class SetupAutoConfiguration {
    private static final Set<String> SECTIONS = Set.of(
            "enabled",
            "journal",
            "alerts",
            "jdbc",
            "datasources",
            "dependencies",
            "http",
            "outbox",
            "inbox",
            "relay",
            "jobs",
            "consumers");

    SetupAutoConfiguration() {}

    @Bean
    static BeanFactoryPostProcessor rideoutSettingsCheck(ConfigurableEnvironment environment) {
        return beans -> {
            if (isOn(environment, "rideout.enabled")) {
                isOn(environment, "rideout.http.enabled");
                new Sections(environment).journal();
                checkSections(environment);
            }
        };
    }

    private static boolean isOn(Environment environment, String property) {
        String value = environment.getProperty(property, "true");
        if (!value.equalsIgnoreCase("true") && !value.equalsIgnoreCase("false")) {
            throw new BadSettingException(property, "Expected true or false.");
        }
        return Boolean.parseBoolean(value);
    }

    /** Variables and system properties are passed over: the command line and deployment tools have RIDEOUT_ ones too. */
    private static void checkSections(ConfigurableEnvironment environment) {
        ConfigurableEnvironment own = new AbstractEnvironment() {};
        environment.getPropertySources().stream()
                .filter(source -> !(source instanceof SystemEnvironmentPropertySource))
                .filter(source ->
                        !Set.of("systemProperties", "configurationProperties").contains(source.getName()))
                .forEach(own.getPropertySources()::addLast);
        for (String name : new Sections(own).names("rideout")) {
            if (!SECTIONS.contains(Sections.uniform(name))) {
                String meant = Policy.keys().contains(name) ? "jdbc." + name : Settings.nearest(name, SECTIONS);
                throw new BadSettingException(
                        "rideout." + name, "Unknown setting. Did you mean rideout." + meant + "?");
            }
        }
    }
}
