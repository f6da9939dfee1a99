package dev.rideout.spring.actuate;

import dev.rideout.CircuitHandle;
import dev.rideout.CircuitState;
import dev.rideout.Circuits;
import dev.rideout.spi.Settings;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.context.annotation.ImportBeanDefinitionRegistrar;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotationMetadata;

/** Registers the {@code rideout} health indicator, and the time limit on Boot's {@code db}. */
final class HealthBeans implements ImportBeanDefinitionRegistrar {
    private static final String INDICATOR = "rideoutHealthIndicator";

    private final Environment environment;
    private final BeanFactory beans;

    HealthBeans(Environment environment, BeanFactory beans) {
        this.environment = environment;
        this.beans = beans;
    }

    @Override
    public void registerBeanDefinitions(AnnotationMetadata importer, BeanDefinitionRegistry registry) {
        HealthApi.find().ifPresent(api -> {
            registry.registerBeanDefinition(
                    "rideoutDatabaseHealth",
                    new RootBeanDefinition(
                            DatabaseHealth.class,
                            () -> new DatabaseHealth(api, beans.getBeanProvider(Circuits.class))));
            boolean byDefault = environment.getProperty("management.health.defaults.enabled", Boolean.class, true);
            if (environment.getProperty("management.health.rideout.enabled", Boolean.class, byDefault)
                    && !registry.containsBeanDefinition(INDICATOR)) {
                RootBeanDefinition indicator = new RootBeanDefinition(api.indicatorType());
                indicator.setInstanceSupplier(() -> {
                    Circuits circuits = beans.getBean(Circuits.class);
                    return api.indicator(() -> health(api, circuits));
                });
                registry.registerBeanDefinition(INDICATOR, indicator);
            }
        });
    }

    /** Never DOWN: a restart mends no dependency, and a balancer would take every instance out at once. */
    private static Object health(HealthApi api, Circuits circuits) {
        Map<String, String> troubled = new TreeMap<>();
        List<CircuitHandle> all = circuits.all();
        for (CircuitHandle circuit : all) {
            CircuitState state = circuit.state();
            if (state != CircuitState.CLOSED) {
                troubled.put(circuit.name(), Settings.word(state));
            }
        }
        return api.health(
                troubled.isEmpty() ? "UP" : HealthApi.DEGRADED,
                new TreeMap<>(Map.of("circuits", all.size(), "notClosed", troubled)));
    }
}
