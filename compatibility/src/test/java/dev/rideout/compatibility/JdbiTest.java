package dev.rideout.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.Connection;
import java.sql.DriverManager;
import java.time.Duration;
import java.util.Objects;
import java.util.UUID;
import javax.sql.DataSource;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;
import org.jdbi.v3.postgres.PostgresPlugin;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class JdbiTest {
    @ParameterizedTest
    @EnumSource(names = {"POSTGRESQL", "MARIADB"})
    void generatedKeysAndBatchesComeThrough(Engine engine) throws Exception {
        try (var stage = new Stage(engine)) {
            Ordeal.createTables(stage);
            DataSource pool = stage.pool();
            Jdbi jdbi = Jdbi.create(pool);

            Ordeal.endure(stage, pool, (thread, number) -> jdbi.inTransaction(handle -> purchase(handle, number)));
        }
    }

    /** The plugin unwraps every connection. */
    @Test
    void soDoTheTypesOfThePostgresPlugin() throws Exception {
        try (var stage = new Stage(Engine.POSTGRESQL)) {
            Ordeal.createTables(stage);
            DataSource pool = stage.pool();
            Jdbi jdbi = Jdbi.create(pool).installPlugin(new PostgresPlugin());

            Ordeal.endure(
                    stage,
                    pool,
                    (thread, number) -> jdbi.inTransaction(handle -> {
                        UUID id = UUID.randomUUID();
                        assertEchoed(handle, id, UUID.class);
                        assertEchoed(handle, Duration.ofSeconds(number), Duration.class);
                        assertEchoed(handle, new int[] {thread, number}, int[].class);
                        return purchase(handle, number);
                    }));
        }
    }

    /** The plugin's first act on a connection is a query through the vendor's object. */
    @Test
    void thePostgresPluginOpensAHandleOnAConnectionThatDiedUnused() throws Exception {
        try (var stage = new Stage(Engine.POSTGRESQL);
                Connection connection = DriverManager.getConnection(stage.url(), stage.user, stage.password)) {
            Jdbi jdbi = Jdbi.create(connection).installPlugin(new PostgresPlugin());
            assertThat(stage.proxy.resetAll()).isPositive();

            jdbi.useHandle(handle -> assertEchoed(handle, UUID.randomUUID(), UUID.class));
        }
    }

    private static <T> void assertEchoed(Handle handle, T value, Class<T> type) {
        T echo = handle.createQuery("SELECT :value")
                .bindByType("value", value, type)
                .mapTo(type)
                .one();
        if (!Objects.deepEquals(echo, value)) {
            throw new IllegalStateException("Sent " + value + " and got " + echo);
        }
    }

    private static long purchase(Handle handle, int number) {
        long id = handle.createUpdate("INSERT INTO purchase (number) VALUES (:number)")
                .bind("number", number)
                .executeAndReturnGeneratedKeys("id")
                .mapTo(Long.class)
                .one();
        handle.prepareBatch("INSERT INTO item VALUES (?, ?)")
                .add(id, number)
                .add(id, number)
                .execute();
        return id;
    }
}
