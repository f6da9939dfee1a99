package dev.rideout.spring.jdbc;

import static dev.rideout.testkit.RequestMatcher.commitOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import dev.rideout.Event;
import dev.rideout.spring.OutcomeUnknownException;
import dev.rideout.testkit.Fault;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.PostgresServer;
import dev.rideout.testkit.RequestMatcher;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.SmartLifecycle;
import org.springframework.dao.TransientDataAccessResourceException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/** The application's own timeouts, and its shutdown, end a wait long before the deadline. */
@Tag("once")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class WaitLimitsTest {
    private static final String LONG_DEADLINE = "rideout.jdbc.deadline=5m";
    private static final String LATE_OPENING = "rideout.jdbc.open-after=5m";
    private static final String ONE_CONNECTION = "spring.datasource.hikari.maximum-pool-size=1";
    private static final String SALE = "INSERT INTO sale VALUES (1)";

    @AutoClose
    private final PostgresServer server = PostgresServer.launch();

    @AutoClose("shutdownNow")
    private final ExecutorService threads = Executors.newCachedThreadPool();

    private final JdbcTemplate direct = new JdbcTemplate(new DriverManagerDataSource(
            server.url(), server.user().name(), server.user().password()));
    private FaultProxy proxy;

    @BeforeEach
    void prepare() {
        direct.execute("DROP TABLE IF EXISTS sale; CREATE TABLE sale (n int)");
        proxy = FaultProxy.before(server);
    }

    @AfterEach
    void closeProxy() {
        proxy.close();
    }

    private ConfigurableApplicationContext start(boolean jpa, String... more) {
        List<String> all = new ArrayList<>(Apps.at(server.url(proxy), server));
        all.addAll(List.of(LONG_DEADLINE, LATE_OPENING, ONE_CONNECTION));
        return jpa ? Apps.jpa(all, more) : Apps.jdbc(all, more);
    }

    private void beginOutage() {
        proxy.refuse();
        assertThat(proxy.resetAll()).isPositive();
    }

    private Future<Throwable> inBackground(Work.Block call) {
        return threads.submit(() -> catchThrowable(call::run));
    }

    private Throwable failureOf(Work.Block call) throws Exception {
        return inBackground(call).get(20, TimeUnit.SECONDS);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aTransactionsTimeoutCapsEachKindOfWait(boolean jpa) throws Exception {
        try (ConfigurableApplicationContext context = start(jpa, "spring.jpa.hibernate.ddl-auto=create")) {
            JdbcTemplate sql = context.getBean(JdbcTemplate.class);
            Runnable read = jpa ? context.getBean(Items.class)::count : () -> sql.execute("SELECT 1");
            TransactionTemplate brief = new TransactionTemplate(context.getBean(PlatformTransactionManager.class));
            brief.setTimeout(2);
            sql.update(SALE);

            RequestMatcher ofSale = commitOf("INSERT INTO sale");
            Fault lost = proxy.dropReply(
                    request -> {
                        boolean commit = ofSale.matches(request);
                        if (commit) {
                            proxy.refuse();
                        }
                        return commit;
                    },
                    1);
            assertThat(failureOf(() -> brief.executeWithoutResult(status -> sql.update(SALE))))
                    .as("with a COMMIT in doubt")
                    .isInstanceOf(OutcomeUnknownException.class);
            assertThat(lost.fired()).isOne();
            assertThat(failureOf(() -> brief.executeWithoutResult(status -> read.run())))
                    .as("at the first statement")
                    .isInstanceOf(TransientDataAccessResourceException.class);
            Connection held = context.getBean(DataSource.class).getConnection();
            try (held) {
                assertThat(failureOf(() -> brief.executeWithoutResult(status -> read.run())))
                        .as("at the borrow")
                        .isInstanceOf(TransientDataAccessResourceException.class);
            }

            proxy.heal();
            read.run();
            assertThat(failureOf(() -> brief.executeWithoutResult(status -> {
                        sql.update(SALE);
                        beginOutage();
                    })))
                    .as("at the commit")
                    .isInstanceOf(OutcomeUnknownException.class);
            proxy.heal();
            read.run();
            assertThat(failureOf(() -> brief.executeWithoutResult(status -> {
                        sql.update(SALE);
                        beginOutage();
                        read.run();
                    })))
                    .as("in the middle")
                    .isInstanceOf(TransientDataAccessResourceException.class);
            proxy.heal();
        }
        assertThat(direct.queryForList("SELECT n FROM sale")).hasSize(2);
    }

    @Test
    void aConnectionTimeoutThatWasSetCapsTheWaitForTheServerAndForThePool() throws Exception {
        try (ConfigurableApplicationContext context = start(false, "spring.datasource.hikari.connection-timeout=500")) {
            JdbcTemplate sql = context.getBean(JdbcTemplate.class);
            sql.update(SALE);
            beginOutage();

            assertThat(failureOf(() -> sql.update(SALE))).isInstanceOf(TransientDataAccessResourceException.class);
            Connection held = context.getBean(DataSource.class).getConnection();
            try (held) {
                assertThat(failureOf(() -> sql.update(SALE))).isInstanceOf(TransientDataAccessResourceException.class);
            }
        }
        assertThat(direct.queryForList("SELECT n FROM sale")).hasSize(1);
    }

    @Test
    void shutdownReleasesWaitersBeforeAnythingWaitsForThem() throws Exception {
        List<Future<Throwable>> callers = new ArrayList<>();
        AtomicBoolean releasedFirst = new AtomicBoolean();
        try (ConfigurableApplicationContext context = start(false)) {
            JdbcTemplate sql = context.getBean(JdbcTemplate.class);
            Work work = context.getBean(Work.class);
            List<Event> events = context.getBean(Apps.Heard.class).events;
            sql.update(SALE);
            // As a web server's graceful shutdown does, this waits for the calls that are running.
            context.getBeanFactory().registerSingleton("server", new SmartLifecycle() {
                @Override
                public void start() {}

                @Override
                public void stop() {
                    await().until(() -> callers.stream().allMatch(Future::isDone));
                    releasedFirst.set(true);
                }

                @Override
                public boolean isRunning() {
                    return true;
                }
            });
            beginOutage();
            for (int i = 0; i < 3; i++) {
                callers.add(inBackground(() -> work.once(() -> sql.update(SALE))));
            }
            await().until(() ->
                    events.stream().filter(Event.ProbeFailed.class::isInstance).count() >= 3);
            assertThat(callers).noneMatch(Future::isDone);
        }

        assertThat(releasedFirst).isTrue();
        for (Future<Throwable> caller : callers) {
            assertThat(caller.get())
                    .isInstanceOf(TransientDataAccessResourceException.class)
                    .hasMessageContaining("shutting down");
        }
        assertThat(direct.queryForList("SELECT n FROM sale")).hasSize(1);
    }
}
