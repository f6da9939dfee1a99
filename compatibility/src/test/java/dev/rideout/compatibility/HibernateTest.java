package dev.rideout.compatibility;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.rideout.testkit.Fault;
import dev.rideout.testkit.RequestMatcher;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.OptimisticLockException;
import jakarta.persistence.SequenceGenerator;
import jakarta.persistence.Version;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.hibernate.SessionFactory;
import org.hibernate.cfg.Configuration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class HibernateTest extends OnEveryEngine {
    @Entity(name = "purchase")
    static class Purchase {
        @Id
        @GeneratedValue(strategy = GenerationType.IDENTITY)
        Long id;

        int number;
    }

    @Entity(name = "item")
    static class Item {
        // A small allocation, so that many transactions draw from the sequence.
        @Id
        @GeneratedValue(strategy = GenerationType.SEQUENCE)
        @SequenceGenerator(allocationSize = 3)
        Long id;

        @ManyToOne
        Purchase purchase;

        int number;
    }

    @Entity(name = "till")
    static class Till {
        @Id
        int id;

        @Version
        Integer version;

        int sales;
    }

    private DataSource pool;
    private SessionFactory hibernate;

    @BeforeEach
    void createSchema() {
        pool = stage.pool();
        hibernate = open("create-only");
        hibernate.inTransaction(session -> IntStream.range(0, Ordeal.THREADS).forEach(id -> {
            var till = new Till();
            till.id = id;
            session.persist(till);
        }));
    }

    @AfterEach
    void close() {
        hibernate.close();
    }

    private SessionFactory open(String schemaAction) {
        var configuration = new Configuration()
                .addAnnotatedClasses(Purchase.class, Item.class, Till.class)
                .setProperty("hibernate.hbm2ddl.auto", schemaAction)
                .setProperty("hibernate.hbm2ddl.halt_on_error", true)
                .setProperty("hibernate.jdbc.batch_size", 20);
        if (engine == Engine.MYSQL) {
            // Connector/J calls the server MySQL, which has no sequences.
            configuration.setProperty("hibernate.dialect", "org.hibernate.dialect.MariaDBDialect");
        }
        configuration.getProperties().put("jakarta.persistence.nonJtaDataSource", pool);
        return configuration.buildSessionFactory();
    }

    /** Each thread has its own till, so any optimistic conflict would be an invented one. */
    @Test
    void generatedIdsBatchesAndVersionsComeThroughAndTheSchemaStillValidates() throws Exception {
        var itemIds = new CopyOnWriteArrayList<String>();
        int sales = Ordeal.endure(stage, pool, (thread, number) -> {
            var purchase = new Purchase();
            purchase.number = number;
            List<Item> items = List.of(new Item(), new Item());
            hibernate.inTransaction(session -> {
                session.find(Till.class, thread).sales++;
                session.persist(purchase);
                for (Item item : items) {
                    item.purchase = purchase;
                    item.number = number;
                    session.persist(item);
                }
            });
            items.forEach(item -> itemIds.add(item.id.toString()));
            return purchase.id;
        });

        assertThat(stage.column("SELECT id FROM item")).containsExactlyInAnyOrderElementsOf(itemIds);
        assertThat(stage.column("SELECT CONCAT(SUM(sales), ' ', SUM(version)) FROM till"))
                .containsExactly(sales + " " + sales);
        open("validate").close();
    }

    @Test
    void aRealConflictIsStillReported() throws Exception {
        String rivalSale = "UPDATE till SET sales = sales + 10, version = version + 1 WHERE id = 0";
        Till stale = hibernate.fromTransaction(session -> session.find(Till.class, 0));
        stage.execute(rivalSale);
        stale.sales++;

        Fault lost = stage.proxy.dropReply(RequestMatcher.running("update till"), 1);
        assertThatThrownBy(() -> hibernate.inStatelessTransaction(session -> session.update(stale)))
                .isInstanceOfAny(OptimisticLockException.class, org.hibernate.StaleStateException.class);
        assertThat(lost.fired()).isOne();

        // Here the transaction itself read the old version, so its replay already differs.
        Throwable refused = catchThrowable(() -> hibernate.inTransaction(session -> {
            session.find(Till.class, 0).sales++;
            stage.execute(rivalSale);
            assertThat(stage.proxy.resetAll()).isPositive();
        }));
        assertThat(Stage.sqlState(refused)).isEqualTo("40001");
        assertThat(stage.column("SELECT sales FROM till WHERE id = 0")).containsExactly("20");
    }
}
