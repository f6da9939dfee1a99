package dev.rideout.spring.remote;

import dev.rideout.Dependency;
import dev.rideout.spring.setup.ConditionalOnRideout;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;

/** Makes a bean of each dependency under {@code rideout.dependencies}, and puts {@link CallsDependency} to work. */
@AutoConfiguration
@ConditionalOnRideout
@Import(DependencyBeans.class)
public final class DependenciesAutoConfiguration {
    DependenciesAutoConfiguration() {}

    @Bean
    static DependencyAdvisor rideoutDependencyAdvisor(ObjectProvider<Dependency> dependencies) {
        return new DependencyAdvisor(dependencies);
    }
}
