package dev.rideout.spring.actuate;

import dev.rideout.AlertWebhook;
import dev.rideout.Circuits;
import dev.rideout.Listener;
import dev.rideout.micrometer.OutboxMeters;
import dev.rideout.micrometer.RideoutMeters;
import dev.rideout.spring.messaging.Messaging;
import dev.rideout.spring.setup.BadSettingException;
import dev.rideout.spring.setup.ConditionalOnRideout;
import dev.rideout.spring.setup.Sections;
import io.micrometer.core.instrument.MeterRegistry;
import java.net.URI;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.Lazy;
import org.springframework.core.env.Environment;

/** The listeners that watch every circuit, and what Actuator shows of them. */
@AutoConfiguration(
        afterName = {
            "org.springframework.boot.micrometer.metrics.autoconfigure.CompositeMeterRegistryAutoConfiguration",
            "org.springframework.boot.actuate.autoconfigure.metrics.CompositeMeterRegistryAutoConfiguration"
        })
@ConditionalOnRideout
@Import(HealthBeans.class)
public final class ActuateAutoConfiguration {
    ActuateAutoConfiguration() {}

    @Bean
    @ConditionalOnMissingBean
    Circuits rideoutCircuits() {
        return new Circuits();
    }

    /** An empty URL is no webhook, so that a placeholder may default to nothing. */
    @Bean
    @Lazy(false)
    @Nullable
    Listener rideoutAlertWebhook(Environment environment) {
        String url = new Sections(environment)
                .settings("rideout.alerts", Set.of("webhook"))
                .getOrDefault("webhook", "");
        try {
            return url.isBlank() ? null : AlertWebhook.to(URI.create(url.strip()));
        } catch (IllegalArgumentException e) {
            // The exception may quote the URL, and with it a token.
            throw new BadSettingException(
                    "rideout.alerts.webhook", "Expected an http or https URL with a host, and no user or password.");
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(MeterRegistry.class)
    @ConditionalOnBean(MeterRegistry.class)
    static class Meters {
        @Bean
        @ConditionalOnMissingBean
        RideoutMeters rideoutMeters(MeterRegistry registry) {
            return RideoutMeters.of(registry);
        }

        @Bean
        @ConditionalOnMissingBean(OutboxMeters.class)
        BacklogMeters rideoutBacklogMeters(
                MeterRegistry registry, ObjectProvider<Messaging> messaging, Environment environment) {
            return new BacklogMeters(registry, messaging, environment.getProperty("spring.application.name", "outbox"));
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(ConditionalOnAvailableEndpoint.class)
    static class Endpoints {
        @Bean
        @ConditionalOnAvailableEndpoint
        RideoutEndpoint rideoutEndpoint(Circuits circuits, ObjectProvider<Messaging> messaging) {
            return new RideoutEndpoint(circuits, messaging);
        }
    }
}
