package dev.rideout.spring.remote;

import dev.rideout.Dependency;
import dev.rideout.Listener;
import dev.rideout.Policy;
import dev.rideout.spring.DependencyCustomizer;
import dev.rideout.spring.setup.Sections;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.beans.factory.support.AutowireCandidateQualifier;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.context.annotation.ImportBeanDefinitionRegistrar;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotationMetadata;
import org.springframework.util.ClassUtils;

/** Registers the named dependencies. A name is a qualifier, so that it can't clash with an application's bean. */
final class DependencyBeans implements ImportBeanDefinitionRegistrar {
    static final String PREFIX = "rideout.dependencies";

    private final Sections sections;
    private final BeanFactory beans;

    DependencyBeans(Environment environment, BeanFactory beans) {
        sections = new Sections(environment);
        this.beans = beans;
    }

    @Override
    public void registerBeanDefinitions(AnnotationMetadata importer, BeanDefinitionRegistry registry) {
        for (String name : sections.names(PREFIX)) {
            Policy policy = sections.policy(PREFIX + "." + name);
            RootBeanDefinition bean = new RootBeanDefinition(Dependency.class, () -> create(name, policy));
            bean.addQualifier(new AutowireCandidateQualifier(Qualifier.class, name));
            registry.registerBeanDefinition(PREFIX + "." + name, bean);
        }
    }

    private Dependency create(String name, Policy policy) {
        Dependency.Builder builder = Sections.checked(PREFIX + "." + name, () -> Dependency.builder(name, policy));
        beans.getBeanProvider(DependencyCustomizer.class)
                .orderedStream()
                .forEach(each -> each.customize(name, builder));
        if (ClassUtils.isPresent(
                "org.springframework.web.client.RestClientResponseException",
                getClass().getClassLoader())) {
            StatusRule.addTo(builder);
        }
        beans.getBeanProvider(Listener.class).orderedStream().forEach(builder::listener);
        return builder.build();
    }
}
