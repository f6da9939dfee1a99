package dev.rideout.compatibility;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jooq.impl.DSL.field;
import static org.jooq.impl.DSL.name;
import static org.jooq.impl.DSL.table;

import java.sql.Connection;
import javax.sql.DataSource;
import org.jooq.DSLContext;
import org.jooq.Field;
import org.jooq.Table;
import org.jooq.impl.DSL;
import org.jooq.impl.SQLDataType;
import org.jooq.tools.jdbc.JDBCUtils;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class JooqTest {
    private static final Table<?> PURCHASE = table(name("purchase"));
    private static final Table<?> ITEM = table(name("item"));
    private static final Field<Long> ID = field(name("id"), SQLDataType.BIGINT.identity(true));
    private static final Field<Long> PURCHASE_ID = field(name("purchase_id"), Long.class);
    private static final Field<Integer> NUMBER = field(name("number"), Integer.class);

    @ParameterizedTest
    @EnumSource(names = {"POSTGRESQL", "MARIADB"})
    void returningBatchesAndNestedTransactionsComeThrough(Engine engine) throws Exception {
        try (var stage = new Stage(engine)) {
            Ordeal.createTables(stage);
            DataSource pool = stage.pool();
            DSLContext jooq;
            try (Connection connection = pool.getConnection()) {
                jooq = DSL.using(pool, JDBCUtils.dialect(connection));
            }
            assertThat(jooq.family().name()).isEqualTo(engine == Engine.POSTGRESQL ? "POSTGRES" : "MARIADB");
            assertThat(JDBCUtils.dialect(stage.url())).isEqualTo(jooq.family());

            Ordeal.endure(
                    stage,
                    pool,
                    (thread, number) -> jooq.transactionResult(outer -> {
                        long id = outer.dsl()
                                .insertInto(PURCHASE, NUMBER)
                                .values(number)
                                .returningResult(ID)
                                .fetchSingle(ID);
                        outer.dsl()
                                .transaction(inner -> inner.dsl()
                                        .batch(inner.dsl()
                                                .insertInto(ITEM, PURCHASE_ID, NUMBER)
                                                .values(0L, 0))
                                        .bind(id, number)
                                        .bind(id, number)
                                        .execute());
                        return outer.dsl()
                                .select(ID)
                                .from(PURCHASE)
                                .where(ID.eq(id))
                                .fetchSingle(ID);
                    }));
        }
    }
}
