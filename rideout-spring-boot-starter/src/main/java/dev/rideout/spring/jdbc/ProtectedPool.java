package dev.rideout.spring.jdbc;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.HikariPoolMXBean;
import com.zaxxer.hikari.metrics.MetricsTrackerFactory;
import com.zaxxer.hikari.pool.HikariPool;
import dev.rideout.jdbc.UnpooledDatabase;
import dev.rideout.jdbc.UnpooledDatabase.Lender;
import java.lang.reflect.Field;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;
import java.util.Properties;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import javax.sql.DataSource;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.util.ReflectionUtils;

/** The application's HikariCP pool, with Rideout's connections in it and Rideout's bulkhead in front. */
final class ProtectedPool implements MethodInterceptor {
    private static final long DEFAULT_CONNECTION_TIMEOUT = new HikariConfig().getConnectionTimeout();

    private final UnpooledDatabase database;
    private final HikariDataSource pool;

    /** Started by the first read of an outage, since writers who wait for the primary may hold the whole main pool. */
    private final HikariDataSource readers;

    private final PoolMeters meters = new PoolMeters();
    private volatile boolean shown;
    private volatile DeferredConnections.@Nullable Defaults defaults;

    private ProtectedPool(UnpooledDatabase database, HikariDataSource pool) {
        this.database = database;
        this.pool = pool;
        pool.setDataSource(new Connections(database, null));
        this.readers = copy(pool);
        readers.setPoolName((pool.getPoolName() == null ? database.name() : pool.getPoolName()) + " reads");
        readers.setMinimumIdle(0);
        readers.setInitializationFailTimeout(-1);
        readers.setReadOnly(true);
        if (pool.getMetricsTrackerFactory() != null) {
            pool.setMetricsTrackerFactory(meters.around(pool.getMetricsTrackerFactory()));
        }
    }

    /** A pool that connects by URL. One that has started must be copied, which a subclass can't be. */
    static boolean suits(DataSource source) {
        return source instanceof HikariDataSource pool
                && pool.getJdbcUrl() != null
                && pool.getDataSource() == null
                && pool.getDataSourceClassName() == null
                && (pool.getHikariPoolMXBean() == null || pool.getClass() == HikariDataSource.class);
    }

    /** @param timeoutIsSet whether the properties name a connection-timeout, which may equal the default */
    static DataSource around(
            DataSource source, DataSourceProtector.Opener opener, boolean timeoutIsSet, Consumer<Runnable> atShutdown) {
        HikariDataSource given = (HikariDataSource) source;
        Properties properties = new Properties();
        given.getDataSourceProperties().forEach((key, value) -> properties.put(key.toString(), value.toString()));
        if (given.getUsername() == null && given.getPassword() != null) {
            // The pool hands a password over only together with a user.
            properties.putIfAbsent("password", given.getPassword());
        }
        UnpooledDatabase database = opener.open(given.getJdbcUrl(), given.getDriverClassName(), properties);
        if (database == null) {
            return source;
        }
        ProtectedPool guarded =
                new ProtectedPool(database, given.getHikariPoolMXBean() == null ? given : retire(given));
        HikariDataSource pool = guarded.pool;
        database.followCredentials(() -> PoolCredentials.of(pool));
        database.limitWaits(() -> WaitLimit.within(
                timeoutIsSet || pool.getConnectionTimeout() != DEFAULT_CONNECTION_TIMEOUT
                        ? Optional.of(Duration.ofMillis(pool.getConnectionTimeout()))
                        : Optional.empty()));
        atShutdown.accept(guarded.pool::close);
        atShutdown.accept(guarded.readers::close);
        return Proxies.ofSameClass(guarded.pool, guarded);
    }

    /** A running pool is sealed, so a copy takes over. It is emptied but stays open, in case its maker has kept it. */
    private static HikariDataSource retire(HikariDataSource running) {
        HikariDataSource copy = copy(running);
        running.setMinimumIdle(0);
        running.getHikariPoolMXBean().softEvictConnections();
        return copy;
    }

    private static HikariDataSource copy(HikariDataSource original) {
        HikariDataSource copy = new HikariDataSource();
        original.copyStateTo(copy);
        copy.setUsername(original.getUsername());
        copy.setPassword(original.getPassword());
        return copy;
    }

    @Override
    public @Nullable Object invoke(MethodInvocation call) throws Throwable {
        @Nullable Object[] arguments = call.getArguments();
        String method = call.getMethod().getName();
        if (method.equals("getConnection") && arguments.length == 0) {
            Connection connection = borrow();
            showPool(((ProxyMethodInvocation) call).getProxy());
            return connection;
        }
        if (method.equals("evictConnection") && arguments[0] instanceof Connection lent) {
            arguments[0] = LentConnection.pooled(lent);
        } else if (method.equals("setMetricsTrackerFactory") && arguments[0] instanceof MetricsTrackerFactory factory) {
            arguments[0] = meters.around(factory);
        }
        return call.proceed();
    }

    /** Boot's gauges of active and idle connections read the bean's private field, which a proxy has but never fills. */
    private void showPool(Object proxy) throws IllegalAccessException {
        HikariPoolMXBean running = pool.getHikariPoolMXBean();
        if (!shown && running != null) {
            shown = true;
            Field field = ReflectionUtils.findField(HikariDataSource.class, "pool", HikariPool.class);
            if (field != null && field.trySetAccessible()) {
                field.set(proxy, running);
            }
        }
    }

    private Connection borrow() throws SQLException {
        boolean apart =
                (database.readsFromReplicas() || database.isReadOnly()) && TransactionObserver.isBeginningReadOnly();
        DeferredConnections.Defaults known = defaults;
        if (known == null || !TransactionObserver.isBeginning()) {
            return borrow(apart, false);
        }
        try {
            return borrow(apart, true);
        } catch (MustWait e) {
            return DeferredConnections.open(known, () -> borrow(apart, false));
        }
    }

    private Connection borrow(boolean apart, boolean mayDefer) throws SQLException {
        Duration patience = Duration.ofMillis(pool.getConnectionTimeout());
        if (apart) {
            // The credentials may have been rotated since the copy was made.
            readers.setUsername(pool.getUsername());
            readers.setPassword(pool.getPassword());
            return LentConnection.around(database.borrowForReads(lender(readers, mayDefer), patience));
        }
        Connection lent = meters.time(() -> database.borrow(lender(pool, mayDefer), patience));
        if (defaults == null) {
            try {
                defaults = DeferredConnections.Defaults.of(lent);
            } catch (SQLException e) {
                lent.close();
                throw e;
            }
        }
        return LentConnection.around(lent);
    }

    private Lender lender(HikariDataSource source, boolean mayDefer) {
        return new Slices(source, () -> mayDefer && (database.isAway() || database.isReadOnly()));
    }

    /** A transaction that is beginning would have to wait for an outage to end. */
    private static final class MustWait extends SQLException {}

    private record Slices(HikariDataSource source, BooleanSupplier defers) implements Lender {
        @Override
        public Connection lend(long millis) throws SQLException {
            // The data source's own method starts the pool, and words the refusal of a closed one.
            if (!(source.getHikariPoolMXBean() instanceof HikariPool running) || source.isClosed()) {
                return source.getConnection();
            }
            if (defers.getAsBoolean() && running.getIdleConnections() == 0) {
                throw new MustWait();
            }
            return running.getConnection(millis);
        }

        @Override
        public int free() {
            return source.getHikariPoolMXBean() instanceof HikariPool running
                    ? source.getMaximumPoolSize() - running.getActiveConnections()
                    : Integer.MAX_VALUE;
        }
    }
}
