package dev.rideout.spring.jdbc;

import dev.rideout.Listener;
import dev.rideout.spring.RetryTransaction;
import dev.rideout.spring.rerun.SingletonBeans;
import dev.rideout.spring.setup.AnnotationCheck;
import dev.rideout.spring.setup.ConditionalOnRideout;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Role;
import org.springframework.core.env.Environment;
import org.springframework.jdbc.support.SQLExceptionTranslator;

/** Puts Rideout under the application's data sources, and makes {@code @RetryTransaction} work. */
@AutoConfiguration
@ConditionalOnRideout
@Role(BeanDefinition.ROLE_INFRASTRUCTURE)
public final class RideoutJdbcAutoConfiguration {
    private RideoutJdbcAutoConfiguration() {}

    @Bean
    static DataSourceProtector rideoutDataSourceProtector(Environment environment, ObjectProvider<Listener> listeners) {
        return new DataSourceProtector(new JdbcSettings(environment), listeners);
    }

    @Bean
    static DriverChooser rideoutDriverChooser() {
        return new DriverChooser();
    }

    @Bean
    static TranslationInstaller rideoutTranslationInstaller() {
        return new TranslationInstaller();
    }

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static RetryTransactionAdvisor rideoutRetryTransactionAdvisor(ConfigurableListableBeanFactory beans) {
        return new RetryTransactionAdvisor(new SingletonBeans(beans));
    }

    @Bean
    static AnnotationCheck rideoutRetryTransactionCheck(ConfigurableListableBeanFactory beans) {
        return new AnnotationCheck(RetryTransaction.class, new RetryTransactionRules(), beans);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = {"org.springframework.orm.jpa.vendor.HibernateJpaDialect", "org.hibernate.Session"})
    static final class WithHibernate {
        private WithHibernate() {}

        @Bean
        static HibernateTranslation rideoutHibernateTranslation(ObjectProvider<SQLExceptionTranslator> applications) {
            return new HibernateTranslation(applications);
        }
    }
}
