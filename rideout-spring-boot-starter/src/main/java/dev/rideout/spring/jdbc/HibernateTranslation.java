package dev.rideout.spring.jdbc;

import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.jdbc.support.SQLExceptionSubclassTranslator;
import org.springframework.jdbc.support.SQLExceptionTranslator;
import org.springframework.orm.jpa.AbstractEntityManagerFactoryBean;
import org.springframework.orm.jpa.vendor.HibernateJpaDialect;

/** Teaches Rideout's SQLStates to the dialect that repositories and the JPA transaction manager translate with. */
final class HibernateTranslation implements BeanPostProcessor {
    private final ObjectProvider<SQLExceptionTranslator> applications;

    HibernateTranslation(ObjectProvider<SQLExceptionTranslator> applications) {
        this.applications = applications;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof AbstractEntityManagerFactoryBean factory
                && factory.getJpaDialect() instanceof HibernateJpaDialect dialect) {
            dialect.setJdbcExceptionTranslator(
                    Translation.before(applications.getIfUnique(HibernateTranslation::springsDefault)));
        }
        return bean;
    }

    /** The setter replaces two defaults: one translator for the end of a transaction, and none for statements. */
    private static SQLExceptionTranslator springsDefault() {
        SQLExceptionTranslator atTheEnd = new SQLExceptionSubclassTranslator();
        return (task, sql, failure) ->
                task.startsWith("Hibernate transaction") ? atTheEnd.translate(task, sql, failure) : null;
    }
}
