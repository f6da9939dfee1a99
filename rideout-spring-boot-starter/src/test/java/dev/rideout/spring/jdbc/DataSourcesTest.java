package dev.rideout.spring.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import dev.rideout.jdbc.RideoutConnection;
import dev.rideout.spring.setup.BadSettingException;
import dev.rideout.testkit.Fault;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.MariaDbServer;
import dev.rideout.testkit.PostgresServer;
import dev.rideout.testkit.Replication;
import dev.rideout.testkit.RequestMatcher;
import io.micrometer.core.instrument.MeterRegistry;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.dao.TransientDataAccessResourceException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class DataSourcesTest {
    private static final Duration PATIENCE = Duration.ofMinutes(1);

    @AutoClose
    private final PostgresServer server = PostgresServer.launch();

    private final ApplicationContextRunner runner =
            new ApplicationContextRunner().withConfiguration(AutoConfigurations.of(RideoutJdbcAutoConfiguration.class));

    private static boolean isProtected(DataSource source) throws SQLException {
        try (Connection connection = source.getConnection()) {
            return connection.isWrapperFor(RideoutConnection.class);
        }
    }

    private static HikariDataSource pool(String url) {
        HikariDataSource pool = new HikariDataSource();
        pool.setJdbcUrl(url);
        pool.setMaximumPoolSize(1);
        return pool;
    }

    @Test
    void migrationToolsPoolSettingsAndMetersKeepWorking() throws Exception {
        System.setProperty("liquibase.analytics.enabled", "false");
        server.createDatabase("migrated");
        String url = server.url(server.port(), "migrated");
        try (ConfigurableApplicationContext context = Apps.jdbc(
                Apps.at(url, server),
                "spring.datasource.driver-class-name=org.postgresql.Driver",
                "spring.datasource.hikari.maximum-pool-size=2",
                "spring.datasource.hikari.connection-timeout=1200",
                "spring.datasource.hikari.data-source-properties.ApplicationName=shop",
                "spring.flyway.enabled=true",
                "spring.flyway.locations=classpath:jdbc/flyway",
                "spring.flyway.baseline-on-migrate=true",
                "spring.flyway.baseline-version=0",
                "spring.flyway.user=" + server.user().name(),
                "spring.flyway.password=" + server.user().password(),
                "spring.liquibase.enabled=true",
                "spring.liquibase.analytics-enabled=false",
                "spring.liquibase.change-log=classpath:jdbc/changelog.sql")) {
            HikariDataSource pool = context.getBean(HikariDataSource.class);
            JdbcTemplate sql = context.getBean(JdbcTemplate.class);
            assertThat(isProtected(pool)).isTrue();
            assertThat(pool.getJdbcUrl()).isEqualTo(url);
            assertThat(sql.queryForList("SELECT * FROM by_flyway, by_liquibase"))
                    .isEmpty();
            assertThat(sql.queryForObject("SHOW application_name", String.class))
                    .isEqualTo("shop");

            MeterRegistry meters = context.getBean(MeterRegistry.class);
            try (Connection one = pool.getConnection();
                    Connection two = pool.getConnection()) {
                assertThat(one).isNotEqualTo(two);
                assertThat(meters.get("jdbc.connections.active").gauge().value())
                        .isEqualTo(2);
                assertThatThrownBy(() -> sql.execute("SELECT 1"))
                        .isInstanceOf(TransientDataAccessResourceException.class);
            }
            assertThat(meters.get("hikaricp.connections.timeout").counter().count())
                    .isEqualTo(1);
        }
    }

    @Test
    void aConnectionThatThePoolIsStillOpeningIsClosedWithTheApplication() throws Exception {
        String url = "jdbc:h2:mem:closing";
        try (Connection own = DriverManager.getConnection(url)) {
            JdbcTemplate sql = new JdbcTemplate(new SingleConnectionDataSource(own, true));
            sql.execute("CREATE ALIAS nap FOR 'java.lang.Thread.sleep(long)'");
            Callable<Integer> others =
                    () -> sql.queryForObject("SELECT COUNT(*) - 1 FROM information_schema.sessions", Integer.class);
            HikariDataSource pool = pool(url + ";INIT=CALL nap(400)");
            pool.setMaximumPoolSize(2);

            runner.withBean(DataSource.class, () -> pool).run(context -> {
                assertThat(isProtected(context.getBean(DataSource.class))).isTrue();
                // The pool opens its second connection in the background, and H2 lists it while it naps.
                await().atMost(PATIENCE).pollInterval(Duration.ofMillis(5)).until(others, count -> count == 2);
            });

            await().atMost(PATIENCE).until(others, count -> count == 0);
        }
    }

    @Test
    void theEmbeddedDatabaseGetsItsTablesAndIsProtected() throws Exception {
        try (ConfigurableApplicationContext context = Apps.jpa(
                List.of(),
                "spring.jpa.defer-datasource-initialization=true",
                "spring.sql.init.schema-locations=classpath:jdbc/schema.sql")) {
            assertThat(isProtected(context.getBean(DataSource.class))).isTrue();
            assertThat(context.getBean(Items.class).save(Item.named("a")).id).isNotNull();
            assertThat(context.getBean(JdbcTemplate.class).update("INSERT INTO by_script VALUES (1)"))
                    .isOne();
        }
    }

    @Test
    @Tag("once")
    void onMariaDbARideoutUrlNeedsNoDriverNameAndDdlIsNeverRunTwice() throws Exception {
        try (MariaDbServer maria = MariaDbServer.launch();
                FaultProxy proxy = FaultProxy.before(maria)) {
            JdbcTemplate direct = new JdbcTemplate(new DriverManagerDataSource(
                    maria.url(), maria.user().name(), maria.user().password()));
            direct.execute("CREATE TABLE sale (n int)");
            try (ConfigurableApplicationContext context =
                    Apps.jdbc(Apps.at(maria.url(proxy).replace("jdbc:", "jdbc:rideout:"), maria))) {
                Work work = context.getBean(Work.class);
                JdbcTemplate sql = context.getBean(JdbcTemplate.class);
                Fault fault = proxy.dropReply(RequestMatcher.commitOf("INSERT INTO sale"), 1);
                work.retried(() -> sql.update("INSERT INTO sale VALUES (1)"));
                assertThat(fault.fired()).isOne();
                assertThatThrownBy(() -> work.retried(() -> {
                            sql.update("INSERT INTO sale VALUES (2)");
                            sql.execute("CREATE TABLE IF NOT EXISTS other (n int)");
                            throw new IllegalStateException(new SQLException("conflict", "40001"));
                        }))
                        .isInstanceOf(IllegalStateException.class);
            }
            assertThat(direct.queryForList("SELECT n FROM sale", Integer.class)).containsExactly(1, 2);
        }
    }

    @Test
    @Tag("once")
    void inAnOutageWaitersAreBoundedAndReadsGoToAReplica() throws Exception {
        int writers = 70;
        ExecutorService threads = Executors.newFixedThreadPool(writers);
        try (PostgresServer standby = server.launchStandby(Replication.ASYNCHRONOUS);
                FaultProxy proxy = FaultProxy.before(server);
                ConfigurableApplicationContext context = Apps.jdbc(
                        Apps.at(server.url(proxy), server),
                        "spring.datasource.hikari.maximum-pool-size=2",
                        "rideout.jdbc.deadline=3m",
                        "rideout.jdbc.open-after=3m",
                        "rideout.jdbc.max-replica-lag=3m",
                        "rideout.jdbc.replicas=127.0.0.1:" + standby.port())) {
            Work work = context.getBean(Work.class);
            JdbcTemplate sql = context.getBean(JdbcTemplate.class);
            sql.execute("CREATE TABLE sale (n int)");
            standby.catchUpWith(server);
            proxy.refuse();
            proxy.resetAll();

            AtomicInteger shed = new AtomicInteger();
            List<CompletableFuture<Void>> calls = IntStream.range(0, writers)
                    .mapToObj(n -> CompletableFuture.runAsync(
                            () -> {
                                Throwable thrown = catchThrowable(
                                        () -> work.once(() -> sql.update("INSERT INTO sale VALUES (?)", n)));
                                if (thrown != null) {
                                    assertThat(thrown).isInstanceOf(TransientDataAccessResourceException.class);
                                    shed.incrementAndGet();
                                }
                            },
                            threads))
                    .toList();
            await().atMost(PATIENCE).until(() -> shed.get() >= writers - 64 - 2);
            work.reading(() -> assertThat(sql.queryForObject("SELECT pg_is_in_recovery()", Boolean.class))
                    .isTrue());

            proxy.heal();
            CompletableFuture.allOf(calls.toArray(CompletableFuture[]::new)).get(2, TimeUnit.MINUTES);
            assertThat(shed.get()).isLessThan(writers / 2);
            assertThat(sql.queryForList("SELECT n FROM sale", Integer.class))
                    .doesNotHaveDuplicates()
                    .hasSize(writers - shed.get());
        } finally {
            threads.shutdownNow();
        }
    }

    @Test
    void eachKindOfDataSourceKeepsItsTypeAndHasItsOwnSettings() {
        runner.withBean("plain", DataSource.class, () -> new DriverManagerDataSource("jdbc:h2:mem:plain"))
                .withBean("lazy", DataSource.class, () -> new LazyConnectionDataSourceProxy(pool("jdbc:h2:mem:lazy")))
                .withBean("running", DataSource.class, () -> {
                    HikariConfig config = new HikariConfig();
                    config.setJdbcUrl("jdbc:h2:mem:running");
                    return new HikariDataSource(config);
                })
                .withBean("oldReports", DataSource.class, () -> pool("jdbc:h2:mem:reports"))
                .withPropertyValues(
                        "rideout.jdbc.deadline=7s",
                        "rideout.datasources.running.deadline=9s",
                        "rideout.datasources.old-reports.enabled=false")
                .run(context -> {
                    assertThat(deadline(context.getBean("plain", DriverManagerDataSource.class)))
                            .hasSeconds(7);
                    assertThat(deadline(context.getBean("lazy", LazyConnectionDataSourceProxy.class)))
                            .hasSeconds(7);
                    assertThat(deadline(context.getBean("running", HikariDataSource.class)))
                            .hasSeconds(9);
                    assertThat(isProtected(context.getBean("oldReports", DataSource.class)))
                            .isFalse();
                });
    }

    private static Duration deadline(DataSource source) throws SQLException {
        try (Connection connection = source.getConnection()) {
            return connection.unwrap(RideoutConnection.class).circuit().policy().deadline();
        }
    }

    @Test
    @ExtendWith(OutputCaptureExtension.class)
    void anotherDatabaseIsLeftAloneWithOneLineAndNoSecret(CapturedOutput output) {
        HikariDataSource other = pool("jdbc:sqlserver://127.0.0.1;password=hunter2");
        runner.withBean("legacy", DataSource.class, () -> other)
                .run(context -> assertThat(context.getBean("legacy")).isSameAs(other));
        assertThat(output.getAll())
                .containsOnlyOnce("leaves the DataSource 'legacy' alone")
                .doesNotContain("hunter2");
    }

    @Test
    void theSwitchLeavesEverythingAlone() {
        runner.withBean(DataSource.class, () -> pool("jdbc:h2:mem:off"))
                .withPropertyValues("rideout.enabled=false")
                .run(context -> assertThat(isProtected(context.getBean(DataSource.class)))
                        .isFalse());
    }

    @Test
    void aSectionForNoBeanStopsStartUp() {
        runner.withBean("orders", DataSource.class, () -> pool("jdbc:h2:mem:orders"))
                .withPropertyValues("rideout.datasources.order.deadline=1s")
                .run(context -> assertThat(context)
                        .getFailure()
                        .isInstanceOf(BadSettingException.class)
                        .hasMessageContaining("Did you mean orders?"));
    }
}
