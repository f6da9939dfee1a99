package dev.rideout.spring.remote;

import dev.rideout.Listener;
import dev.rideout.http.RideoutHttp;
import dev.rideout.http.servlet.RetriedFilter;
import dev.rideout.spring.setup.ConditionalOnRideout;
import jakarta.servlet.DispatcherType;
import java.util.EnumSet;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.http.client.ClientHttpRequestFactoryBuilder;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.Ordered;
import org.springframework.core.env.Environment;
import org.springframework.http.client.JdkClientHttpRequestFactory;

/** Puts rideout-http beneath the clients that Boot builds, and registers the Servlet filter. */
@AutoConfiguration
@ConditionalOnRideout
@ConditionalOnBooleanProperty(name = "rideout.http.enabled", matchIfMissing = true)
public final class HttpAutoConfiguration {
    HttpAutoConfiguration() {}

    @Bean
    @ConditionalOnMissingBean
    RideoutHttp rideoutHttp(Environment environment, ObjectProvider<Listener> listeners) {
        RideoutHttp.Builder http = new HttpSettings(environment).builder();
        listeners.orderedStream().forEach(http::listener);
        return http.build();
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass({ClientHttpRequestFactoryBuilder.class, JdkClientHttpRequestFactory.class})
    static class Clients {
        @Bean
        static RequestFactories rideoutRequestFactories(Environment environment, ObjectProvider<RideoutHttp> http) {
            return new RequestFactories(new HttpSettings(environment).policy(), http);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    @ConditionalOnClass(DispatcherType.class)
    static class Servlets {
        @Bean
        @ConditionalOnMissingBean(value = RetriedFilter.class, parameterizedContainer = FilterRegistrationBean.class)
        FilterRegistrationBean<RetriedFilter> rideoutRetriedFilter() {
            FilterRegistrationBean<RetriedFilter> filter = new FilterRegistrationBean<>(new RetriedFilter());
            filter.setDispatcherTypes(EnumSet.allOf(DispatcherType.class));
            // Ahead of Spring Security and Spring Session, which make remote calls of their own.
            filter.setOrder(Ordered.HIGHEST_PRECEDENCE + 10);
            return filter;
        }
    }
}
