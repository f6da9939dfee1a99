package dev.rideout.spring.jdbc;

import dev.rideout.Listener;
import dev.rideout.jdbc.Credentials;
import dev.rideout.jdbc.UnpooledDatabase;
import dev.rideout.spring.DataSourceCredentials;
import dev.rideout.spring.setup.Sections;
import java.lang.reflect.Modifier;
import java.sql.SQLException;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.aopalliance.intercept.MethodInterceptor;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.BeanFactoryAware;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.context.ApplicationListener;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.core.Ordered;
import org.springframework.jdbc.datasource.AbstractDriverBasedDataSource;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.SimpleDriverDataSource;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;
import org.springframework.util.ClassUtils;

/**
 * Gives each data source Rideout's connections. The bean keeps its class and its URL, so whatever Boot derives from it,
 * such as a migration tool's data source with another user, is what it would be without Rideout.
 */
final class DataSourceProtector
        implements BeanPostProcessor,
                Ordered,
                BeanFactoryAware,
                SmartInitializingSingleton,
                ApplicationListener<ContextClosedEvent>,
                DisposableBean {
    private static final Logger LOG = LoggerFactory.getLogger(DataSourceProtector.class);
    private static final boolean HIKARI =
            ClassUtils.isPresent("com.zaxxer.hikari.HikariDataSource", DataSourceProtector.class.getClassLoader());

    private final JdbcSettings settings;
    private final ObjectProvider<Listener> listeners;
    private final Collection<UnpooledDatabase> databases = new ConcurrentLinkedDeque<>();
    private final Deque<Runnable> closers = new ConcurrentLinkedDeque<>();

    private final Set<String> protectedNames = ConcurrentHashMap.newKeySet();
    /** What was handed back for a bean, so that a wrapper around it doesn't decide about it again. */
    private final Set<DataSource> decided = ConcurrentHashMap.newKeySet();

    private @Nullable ListableBeanFactory beans;
    private volatile boolean started;

    DataSourceProtector(JdbcSettings settings, ObjectProvider<Listener> listeners) {
        this.settings = settings;
        this.listeners = listeners;
    }

    /** Early, so that tracing and other decorators go around the protected bean. */
    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }

    @Override
    public void setBeanFactory(BeanFactory factory) {
        beans = (ListableBeanFactory) factory;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (!(bean instanceof DataSource source) || decided.contains(source)) {
            return bean;
        }
        DataSource result =
                settings.of(name).map(own -> protect(source, name, own)).orElse(source);
        decided.add(result);
        return result;
    }

    private DataSource protect(DataSource source, String name, Properties own) {
        if (decided.contains(source)) {
            return source;
        }
        if (source instanceof DelegatingDataSource wrapper && wrapper.getTargetDataSource() != null) {
            wrapper.setTargetDataSource(protect(wrapper.getTargetDataSource(), name, own));
            return source;
        }
        if (source instanceof AbstractRoutingDataSource router
                && decided.containsAll(router.getResolvedDataSources().values())) {
            return source;
        }
        Opener opener = (url, driver, properties) -> open(name, url, driver, own, properties);
        if (Modifier.isFinal(source.getClass().getModifiers())) {
            return leftAlone(source, name);
        }
        if (HIKARI && ProtectedPool.suits(source)) {
            return ProtectedPool.around(source, opener, settings.setsConnectionTimeout(name), closers::push);
        }
        if (source instanceof SimpleDriverDataSource simple) {
            return unpooled(
                    simple,
                    simple.getDriver() == null
                            ? null
                            : simple.getDriver().getClass().getName(),
                    opener);
        }
        return source instanceof DriverManagerDataSource plain
                ? unpooled(plain, null, opener)
                : leftAlone(source, name);
    }

    private static DataSource leftAlone(DataSource source, String name) {
        LOG.warn(
                "Rideout leaves the DataSource '{}' alone: it can't get under this {}. Unless its URL starts with"
                        + " jdbc:rideout:, it is not protected.",
                name,
                source.getClass().getName());
        return source;
    }

    private static DataSource unpooled(AbstractDriverBasedDataSource source, @Nullable String driver, Opener opener) {
        Properties properties = source.getConnectionProperties();
        UnpooledDatabase database = opener.open(
                String.valueOf(source.getUrl()), driver, properties == null ? new Properties() : properties);
        if (database == null) {
            return source;
        }
        database.followCredentials(() -> source.getUsername() == null || source.getPassword() == null
                ? Optional.empty()
                : Optional.of(new Credentials(source.getUsername(), source.getPassword())));
        DataSource connections = new Connections(database, source);
        MethodInterceptor connect = call -> {
            if (!call.getMethod().getName().equals("getConnection")) {
                return call.proceed();
            }
            return call.getArguments().length == 0
                    ? connections.getConnection()
                    : connections.getConnection((String) call.getArguments()[0], (String) call.getArguments()[1]);
        };
        return Proxies.ofSameClass(source, connect);
    }

    private @Nullable UnpooledDatabase open(
            String name, String url, @Nullable String driver, Properties own, Properties vendors) {
        if (!UnpooledDatabase.supports(url, driver)) {
            // The URL may hold a password, so it isn't shown.
            LOG.warn(
                    "Rideout leaves the DataSource '{}' alone: it supports PostgreSQL, MariaDB, MySQL and H2 through"
                            + " their own drivers, not {}.",
                    name,
                    driver == null ? "this URL" : "this URL through " + driver);
            return null;
        }
        Properties all = new Properties();
        all.putAll(own);
        all.putAll(vendors);
        UnpooledDatabase database = Sections.checked("rideout.datasources." + name, () -> {
            try {
                return UnpooledDatabase.of(url, all);
            } catch (SQLException e) {
                throw new IllegalStateException("Rideout can't protect the DataSource '" + name + "'.", e);
            }
        });
        database.limitWaits(() -> WaitLimit.within(Optional.empty()));
        List<DataSourceCredentials> credentials =
                credentials().filter(one -> one.dataSource().equals(name)).toList();
        if (credentials.size() > 1) {
            throw new IllegalStateException(
                    "Several DataSourceCredentials beans name the DataSource '" + name + "'. Keep one.");
        }
        credentials.forEach(one -> database.useCredentials(one.supplier()));
        protectedNames.add(name);
        databases.add(database);
        closers.push(database::close);
        if (started) {
            listeners.orderedStream().forEach(database::addListener);
        }
        LOG.info("Rideout protects the DataSource '{}' ({}).", name, database.name());
        return database;
    }

    private Stream<DataSourceCredentials> credentials() {
        return beans == null
                ? Stream.empty()
                : beans.getBeansOfType(DataSourceCredentials.class, true, false).values().stream();
    }

    /** A supplier that is never asked would go unnoticed until the password in use has expired. */
    private void checkCredentials(ListableBeanFactory factory) {
        credentials().map(DataSourceCredentials::dataSource).forEach(name -> {
            if (factory.containsBean(name)) {
                factory.getBean(name);
            }
            if (!protectedNames.contains(name)) {
                throw new IllegalStateException("A DataSourceCredentials bean names '" + name
                        + "', but the data sources that Rideout protects are " + protectedNames + ".");
            }
        });
    }

    /** This comes before the web server and the executors wait for their work to end, which a waiting caller would hold up. */
    @Override
    public void onApplicationEvent(ContextClosedEvent event) {
        // A child context's events reach its parent too.
        if (event.getApplicationContext().getAutowireCapableBeanFactory() == beans) {
            databases.forEach(UnpooledDatabase::stopWaiting);
        }
    }

    /** Listeners are fetched only now, since one may itself need a data source. */
    @Override
    public void afterSingletonsInstantiated() {
        if (beans != null) {
            settings.check(List.of(beans.getBeanNamesForType(DataSource.class)));
            checkCredentials(beans);
        }
        started = true;
        listeners.orderedStream().forEach(listener -> databases.forEach(database -> database.addListener(listener)));
    }

    @Override
    public void destroy() {
        closers.forEach(Runnable::run);
    }

    /** Makes the database for one data source. */
    interface Opener {
        /** Null, after a line in the log, if Rideout doesn't support it. */
        @Nullable
        UnpooledDatabase open(String url, @Nullable String driver, Properties properties);
    }
}
