package dev.rideout.spring.jdbc;

import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.dao.TransientDataAccessResourceException;
import org.springframework.jdbc.CannotGetJdbcConnectionException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.namedparam.NamedParameterJdbcTemplate;
import org.springframework.jdbc.support.JdbcAccessor;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.transaction.ConfigurableTransactionManager;
import org.springframework.transaction.PlatformTransactionManager;

/** Teaches templates and transaction managers Rideout's SQLStates, and has the managers report their transactions. */
final class TranslationInstaller implements BeanPostProcessor {
    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof ConfigurableTransactionManager manager && bean instanceof PlatformTransactionManager) {
            manager.addListener(new TransactionObserver());
        }
        if (bean instanceof JdbcTransactionManager manager) {
            manager.setExceptionTranslator(Translation.before(manager.getExceptionTranslator()));
        }
        Object template = bean instanceof NamedParameterJdbcTemplate named ? named.getJdbcOperations() : bean;
        if (template instanceof JdbcAccessor accessor) {
            accessor.setExceptionTranslator(Translation.before(accessor.getExceptionTranslator()));
        }
        return bean.getClass() == JdbcTemplate.class
                ? Proxies.ofSameClass(bean, TranslationInstaller::translateRefusal)
                : bean;
    }

    /** A template shows its translator no failure to get a connection, and calls each one permanent. */
    private static @Nullable Object translateRefusal(MethodInvocation call) throws Throwable {
        try {
            return call.proceed();
        } catch (CannotGetJdbcConnectionException e) {
            throw Translation.of(e) instanceof TransientDataAccessResourceException unavailable ? unavailable : e;
        }
    }
}
