package dev.rideout.spring.remote;

import dev.rideout.Dependency;
import dev.rideout.spring.CallsDependency;
import dev.rideout.spring.rerun.SingletonBeans;
import dev.rideout.spring.setup.AnnotationCheck;
import dev.rideout.spring.setup.ConditionalOnRideout;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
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
    static DependencyAdvisor rideoutDependencyAdvisor(
            ObjectProvider<Dependency> dependencies, ConfigurableListableBeanFactory beans) {
        return new DependencyAdvisor(new NamedDependencies(dependencies), new SingletonBeans(beans));
    }

    @Bean
    static AnnotationCheck rideoutCallsDependencyCheck(
            ObjectProvider<Dependency> dependencies, ConfigurableListableBeanFactory beans) {
        return new AnnotationCheck(
                CallsDependency.class, new CallsDependencyRules(new NamedDependencies(dependencies)), beans);
    }
}
