package dev.rideout.compatibility;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.RequestMatcher;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import javax.sql.DataSource;

/** An empty database behind a proxy, for a user who has no rights beyond it. */
final class Stage implements AutoCloseable {
    private static final AtomicInteger DATABASES = new AtomicInteger();

    final Engine engine;
    final FaultProxy proxy;
    final String user;
    final String password;

    private final DatabaseServer server;
    private final String database;
    private final List<HikariDataSource> pools = new CopyOnWriteArrayList<>();

    Stage(Engine engine) {
        this(engine, "db" + DATABASES.incrementAndGet());
        if (!server.isRunning()) {
            server.start();
        }
        server.createDatabase(database);
    }

    private Stage(Engine engine, String database) {
        this.engine = engine;
        this.database = database;
        server = engine.server();
        user = server.user().name();
        password = server.user().password();
        proxy = FaultProxy.before(server);
    }

    /** The same database, as another process would reach it. */
    Stage rival() {
        return new Stage(engine, database);
    }

    /** A request that {@link #before} holds back must not pass for a black hole. */
    String url() {
        String url = engine.url(proxy.port(), database);
        return url + (url.contains("?") ? "&" : "?") + "rideout.stall-after=5m";
    }

    DataSource pool() {
        var config = new HikariConfig();
        config.setJdbcUrl(url());
        config.setUsername(user);
        config.setPassword(password);
        config.setMaximumPoolSize(Ordeal.THREADS + 1);
        var pool = new HikariDataSource(config);
        pools.add(pool);
        return pool;
    }

    void restart() {
        server.stop();
        server.start();
    }

    interface Interlude {
        void play() throws Exception;
    }

    /** Holds back the first request that matches while something happens, and then lets it go on if it still can. */
    Future<?> before(RequestMatcher matcher, Interlude interlude) {
        var once = new FutureTask<>(() -> {
            interlude.play();
            return null;
        });
        proxy.dropRequest(
                request -> {
                    if (matcher.matches(request)) {
                        once.run();
                    }
                    return false;
                },
                1);
        return once;
    }

    /** Runs SQL past the proxy and past Rideout. */
    void execute(String... statements) {
        try (Connection connection = server.connect(database, server.user());
                Statement statement = connection.createStatement()) {
            for (String sql : statements) {
                statement.execute(sql);
            }
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }

    /** The first column of a query's rows, past the proxy and past Rideout. */
    List<String> column(String query) throws SQLException {
        try (Connection connection = server.connect(database, server.user());
                Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery(query)) {
            var values = new ArrayList<String>();
            while (row.next()) {
                values.add(row.getString(1));
            }
            return values;
        }
    }

    /** The state of the first {@link SQLException} among a failure's causes. */
    static String sqlState(Throwable failure) {
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            if (cause instanceof SQLException sql) {
                return String.valueOf(sql.getSQLState());
            }
        }
        return "none";
    }

    @Override
    public void close() {
        pools.forEach(HikariDataSource::close);
        proxy.close();
    }
}
