package dev.rideout.spring.jdbc;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * A pooled connection that can be rolled back after the pool has evicted it, as HikariCP does on 08007 and 08006. Spring
 * would otherwise throw the rollback's "Connection is closed" in place of the error that says what became of the data.
 */
record LentConnection(Connection pooled) implements InvocationHandler {
    static Connection around(Connection pooled) {
        return (Connection) Proxy.newProxyInstance(
                LentConnection.class.getClassLoader(), new Class<?>[] {Connection.class}, new LentConnection(pooled));
    }

    static Connection pooled(Connection connection) {
        return Proxy.isProxyClass(connection.getClass())
                        && Proxy.getInvocationHandler(connection) instanceof LentConnection lent
                ? lent.pooled
                : connection;
    }

    @Override
    public @Nullable Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
        if (method.getName().equals("equals")) {
            return arguments[0] instanceof Connection other && pooled.equals(pooled(other));
        }
        if (method.getName().equals("rollback") && pooled.isClosed()) {
            return null;
        }
        try {
            return AopUtils.invokeJoinpointUsingReflection(pooled, method, arguments);
        } catch (SQLException e) {
            if (method.getName().equals("commit") && TransactionSynchronizationManager.isActualTransactionActive()) {
                rollBackAfter(e);
            }
            throw e;
        }
    }

    /** Hibernate 6 takes a failed commit for the end, and open-in-view would keep a connection that refuses all work. */
    private void rollBackAfter(SQLException failure) {
        try {
            if (!pooled.isClosed()) {
                pooled.rollback();
            }
        } catch (SQLException e) {
            failure.addSuppressed(e);
        }
    }
}
