package dev.rideout.spring.setup;

import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;
import org.springframework.core.env.Environment;

/** Reports a bad setting, and where it was given, in place of a stack trace. */
final class BadSettingAnalyzer extends AbstractFailureAnalyzer<BadSettingException> {
    private final Environment environment;

    BadSettingAnalyzer(Environment environment) {
        this.environment = environment;
    }

    @Override
    protected FailureAnalysis analyze(Throwable failure, BadSettingException bad) {
        String description = "Rideout can't use a setting:%n%n    Property: %s%s%n    Problem: %s"
                .formatted(bad.property(), origin(bad.property()), bad.problem());
        return new FailureAnalysis(description, "Correct " + bad.property() + " and start again.", bad);
    }

    private String origin(String property) {
        ConfigurationPropertyName name = ConfigurationPropertyName.adapt(property, '.');
        for (ConfigurationPropertySource source : ConfigurationPropertySources.get(environment)) {
            ConfigurationProperty given = source.getConfigurationProperty(name);
            if (given != null && given.getOrigin() != null) {
                return "%n    Origin: %s".formatted(given.getOrigin());
            }
        }
        return "";
    }
}
