package dev.rideout.outbox;

import static dev.rideout.outbox.Databases.commit;
import static dev.rideout.outbox.Databases.drain;
import static dev.rideout.outbox.Databases.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariDataSource;
import dev.rideout.jdbc.Database;
import dev.rideout.testkit.FaultProxy;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Data sources that answer by the calling thread: with its transaction, or with its tenant's database. */
@ParameterizedClass
@EnumSource(Vendor.class)
class DataSourceTest {
    private static final Message MESSAGE = Message.to("t").payload("message");
    private static final ThreadLocal<DataSource> TENANT = new ThreadLocal<>();

    @Parameter
    Vendor vendor;

    private Databases databases;
    private String database;
    private DataSource pool;

    @BeforeEach
    void createDatabase() throws SQLException {
        databases = new Databases(vendor);
        database = databases.used();
        pool = databases.pool(database);
    }

    @AfterEach
    void close() {
        TENANT.remove();
        databases.close();
    }

    private static DataSource source(Callable<Connection> connections) {
        return (DataSource) Proxy.newProxyInstance(
                DataSourceTest.class.getClassLoader(),
                new Class<?>[] {DataSource.class},
                (proxy, method, arguments) -> {
                    if (!method.getName().equals("getConnection")) {
                        throw new UnsupportedOperationException(method.getName());
                    }
                    return connections.call();
                });
    }

    private static Connection neverClosing(Connection connection) {
        return (Connection) Proxy.newProxyInstance(
                DataSourceTest.class.getClassLoader(),
                new Class<?>[] {Connection.class},
                (proxy, method, arguments) -> {
                    try {
                        return method.getName().equals("close") ? null : method.invoke(connection, arguments);
                    } catch (InvocationTargetException e) {
                        throw e.getCause();
                    }
                });
    }

    @Test
    void ourOwnWorkNeverCommitsTheTransactionThatTheDataSourceJoins() throws Exception {
        Thread caller = Thread.currentThread();
        try (Connection open = pool.getConnection()) {
            open.setAutoCommit(false);
            DataSource joining =
                    source(() -> Thread.currentThread().equals(caller) ? neverClosing(open) : pool.getConnection());
            run(joining, "INSERT INTO orders VALUES (1)");

            Outbox outbox = Outbox.open(joining);
            outbox.add(open, MESSAGE);
            assertThat(outbox.status().unwanted()).isEmpty();
            assertThat(Inbox.open(joining).prune()).isZero();
            assertThat(drain(outbox)).isEmpty();

            assertThat(run(joining, "SELECT COUNT(*) FROM orders")).isEqualTo("1");
            open.rollback();
        }
        assertThat(run(pool, "SELECT COUNT(*) FROM orders")).isEqualTo("0");
    }

    @Test
    void aSingleConnectionIsUsedOnlyBetweenItsTransactions() throws Exception {
        try (Connection open = pool.getConnection()) {
            open.setAutoCommit(false);
            Connection only = neverClosing(open);
            DataSource single = source(() -> only);
            Outbox outbox = Outbox.open(single);
            run(single, "INSERT INTO orders VALUES (1)");

            assertThatThrownBy(outbox::status).hasMessageContaining("only one connection");

            open.rollback();
            assertThat(outbox.status().unwanted()).isEmpty();
        }
        assertThat(run(pool, "SELECT COUNT(*) FROM orders")).isEqualTo("0");
    }

    @Test
    void aPoolWithoutAutocommitServesAsAnyOther() throws Exception {
        HikariDataSource manual = databases.pool(database);
        manual.setAutoCommit(false);
        manual.setMaximumPoolSize(1);
        Outbox outbox = Outbox.open(manual);

        commit(manual, connection -> outbox.add(connection, MESSAGE));

        assertThat(drain(outbox)).containsExactly("message");
    }

    @Test
    void anotherTenantsMessageOrJobIsRefusedUnlessTheRelaySeesIt() throws Exception {
        DataSource south = databases.pool(databases.used());
        Outbox.open(south);
        DataSource routing =
                source(() -> Objects.requireNonNullElse(TENANT.get(), pool).getConnection());
        TENANT.set(south);
        Outbox outbox = Outbox.open(routing);

        if (vendor == Vendor.MARIADB) {
            // Its databases are on one server, so the message joins the tenant's transaction.
            commit(routing, connection -> outbox.add(connection, MESSAGE));
        } else {
            assertThatThrownBy(() -> commit(routing, connection -> outbox.add(connection, MESSAGE)))
                    .hasMessageContaining("no relay would see the message");
            assertThatThrownBy(() -> commit(routing, connection -> outbox.add(connection, Job.of("t"))))
                    .hasMessageContaining("no relay would see the job");
            commit(pool, connection -> outbox.add(connection, MESSAGE));
        }

        assertThat(drain(outbox)).containsExactly("message");
        assertThat(drain(Outbox.open(south))).isEmpty();
    }

    @Test
    void aDatabaseOfTheSameNameWithAnotherInstallationIsRefused() throws Exception {
        Outbox outbox = Outbox.open(pool);
        run(pool, "UPDATE " + outbox.schema() + ".outbox_format SET part = 'id:other' WHERE part LIKE 'id:%'");

        try (FaultProxy elsewhere = FaultProxy.before(databases.server);
                Database other = through(elsewhere)) {
            assertThatThrownBy(() -> other.transaction(connection -> outbox.add(connection, MESSAGE)))
                    .hasMessageContaining("another database");
        }
    }

    @Test
    void anotherWayToTheSameDatabaseIsCheckedOnce() throws Exception {
        Outbox outbox = Outbox.open(pool);
        AtomicInteger checks = new AtomicInteger();
        try (FaultProxy proxy = FaultProxy.before(databases.server);
                Database other = through(proxy)) {
            proxy.dropRequest(
                    request -> {
                        if (String.join(" ", request.sql()).contains("outbox_format")) {
                            checks.incrementAndGet();
                        }
                        return false;
                    },
                    1);
            other.transaction(connection -> outbox.add(connection, MESSAGE));
            assertThat(checks.getAndSet(0)).isPositive();

            other.transaction(first -> {
                outbox.add(first, MESSAGE);
                return commit(other.dataSource(), second -> outbox.add(second, MESSAGE));
            });

            assertThat(checks).hasValue(0);
        }
        assertThat(drain(outbox)).hasSize(3);
    }

    private Database through(FaultProxy proxy) throws SQLException {
        return Database.builder(databases.server.url(proxy.port(), database))
                .user(databases.server.user().name())
                .password(databases.server.user().password())
                .poolSize(2)
                .open();
    }
}
