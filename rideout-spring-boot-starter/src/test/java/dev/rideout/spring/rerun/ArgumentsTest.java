package dev.rideout.spring.rerun;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.rideout.Dependency;
import dev.rideout.spring.rerun.Shop.Basket;
import dev.rideout.spring.rerun.Shop.Coupon;
import dev.rideout.spring.rerun.Shop.Customer;
import dev.rideout.spring.rerun.Shop.Step;
import dev.rideout.testkit.PostgresServer;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.hibernate.Hibernate;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.PayloadApplicationEvent;
import org.springframework.dao.ConcurrencyFailureException;
import org.springframework.dao.DataIntegrityViolationException;
import org.springframework.data.jdbc.core.JdbcAggregateOperations;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

/** Methods that save their arguments and are run again, by either annotation, on PostgreSQL. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ArgumentsTest {
    private final PostgresServer server = PostgresServer.launch();
    private final JdbcTemplate direct = new JdbcTemplate(new DriverManagerDataSource(
            server.url(), server.user().name(), server.user().password()));
    private final AtomicInteger runs = new AtomicInteger();
    private final List<Shop.Welcomed> events = new ArrayList<>();
    private ConfigurableApplicationContext context;
    private Shop.Service service;
    private Shop.Customers customers;

    record Signup(List<Customer> customers) {}

    @BeforeAll
    void start() {
        direct.execute("""
                CREATE FUNCTION conflict() RETURNS int LANGUAGE plpgsql AS
                  $$ BEGIN RAISE EXCEPTION 'conflict' USING ERRCODE = '40001'; END $$;
                CREATE TABLE basket (id bigserial PRIMARY KEY, version bigint);
                CREATE TABLE basket_line (id bigserial PRIMARY KEY, basket bigint REFERENCES basket, basket_key int)
                """);
        context = new SpringApplicationBuilder(Shop.class)
                .web(WebApplicationType.NONE)
                .properties(
                        "spring.main.banner-mode=off",
                        "spring.datasource.url=" + server.url(),
                        "spring.datasource.username=" + server.user().name(),
                        "spring.datasource.password=" + server.user().password(),
                        "spring.jpa.hibernate.ddl-auto=create",
                        "rideout.jdbc.initial-delay=1ms",
                        "rideout.dependencies.crm.initial-delay=1ms",
                        "rideout.dependencies.crm.retry-budget=unlimited",
                        "rideout.dependencies.crm.open-after-failures=100")
                .run();
        context.addApplicationListener(event -> {
            if (event instanceof PayloadApplicationEvent<?> it && it.getPayload() instanceof Shop.Welcomed welcomed) {
                events.add(welcomed);
            }
        });
        service = context.getBean(Shop.Service.class);
        customers = context.getBean(Shop.Customers.class);
    }

    @AfterAll
    void stop() {
        try (server) {
            context.close();
        }
    }

    @BeforeEach
    void reset() {
        runs.set(0);
        events.clear();
        direct.execute("DELETE FROM customer_tags; DELETE FROM address; DELETE FROM customer; DELETE FROM coupon;"
                + " DELETE FROM basket_line; DELETE FROM basket");
    }

    private <T> void run(String annotation, T argument, Step<T> step) throws Exception {
        if (annotation.equals("RetryTransaction")) {
            service.retried(argument, step);
        } else {
            service.called(argument, step);
        }
    }

    private void conflictOnce() {
        if (runs.incrementAndGet() == 1) {
            customers.flush();
            context.getBean(JdbcTemplate.class).execute("SELECT conflict()");
        }
    }

    private List<String> rows(String query) {
        return direct.queryForList("SELECT t::text FROM (" + query + ") t ORDER BY 1", String.class);
    }

    private void assertNotRunAgain(Throwable thrown, String reason) {
        assertThat(thrown).isInstanceOf(ConcurrencyFailureException.class);
        assertThat(thrown.getSuppressed())
                .anySatisfy(note -> assertThat(note).hasMessageContainingAll("did not run Service.", reason));
        assertThat(runs).hasValue(1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"RetryTransaction", "CallsDependency"})
    void anIdThatACrashHandsToAnotherCustomerIsNotUsedAgain(String annotation) throws Exception {
        Customer mine = Customer.named("mine");
        run(annotation, mine, customer -> {
            Long id = customers.save(customer).id;
            if (runs.incrementAndGet() == 1) {
                server.kill();
                server.start();
                direct.update("INSERT INTO customer (id, version, name, visits) VALUES (?, 0, 'other', 0)", id);
                direct.execute("SELECT setval('customer_id_seq', " + id + ")");
            }
        });
        assertThat(runs).hasValue(2);
        assertThat(rows("SELECT name, id = " + mine.id + " FROM customer")).containsExactly("(mine,t)", "(other,f)");
    }

    @ParameterizedTest
    @ValueSource(strings = {"RetryTransaction", "CallsDependency"})
    void aNewGraphIsSavedAsIfForTheFirstTime(String annotation) throws Exception {
        Customer ann = Customer.named("ann").at(1).at(2);
        ann.tags.add("new");
        run(annotation, new Signup(List.of(ann, Customer.named("bob"))), signup -> {
            for (Customer customer : signup.customers()) {
                customer.visits++;
                customers.save(customer.at(customer.addresses.size() + 1));
            }
            conflictOnce();
        });
        assertThat(runs).hasValue(2);
        assertThat(rows("SELECT name, visits, number FROM customer JOIN address ON customer_id = id"))
                .containsExactly("(ann,1,1)", "(ann,1,2)", "(ann,1,3)", "(bob,1,1)");
        assertThat(rows("SELECT tags FROM customer_tags WHERE customer_id = " + ann.id))
                .containsExactly("(new)");
        assertThat(events).as("each attempt publishes both").hasSize(4);
    }

    @Test
    void aDetachedEntityKeepsItsLazyPartsAndIsChangedOnce() throws Exception {
        Customer stored = Customer.named("ann").at(1);
        stored.referrer = customers.save(Customer.named("bob"));
        Long id = customers.save(stored).id;
        List<Customer> loaded = new ArrayList<>();
        service.once(id, it -> {
            loaded.add(customers.findById(it).orElseThrow());
            Hibernate.initialize(loaded.get(0).addresses);
        });
        Customer ann = loaded.get(0);
        service.retried(ann, customer -> {
            customer.visits++;
            customers.save(customer.at(customer.addresses.size() + 1));
            conflictOnce();
        });
        assertThat(runs).hasValue(2);
        assertThat(List.of(ann.tags, ann.referrer)).noneMatch(Hibernate::isInitialized);
        assertThat(rows("SELECT visits, version, number FROM customer JOIN address ON customer_id = id"))
                .containsExactly("(1,1,1)", "(1,1,2)");
    }

    @Test
    void aLazyCollectionBehindAViewIsNotLoaded() throws Exception {
        Long id = customers.save(Customer.named("ann").at(1)).id;
        service.once(id, it -> {
            Customer ann = customers.findById(it).orElseThrow();
            List<Object> views = List.of(
                    Collections.unmodifiableList(ann.addresses),
                    Collections.unmodifiableCollection(Collections.synchronizedSet(ann.tags)),
                    Collections.checkedSet(ann.tags, String.class));
            service.calledWithoutTransaction(views, given -> runs.addAndGet(views.size()));
            assertThat(List.of(Hibernate.isInitialized(ann.addresses), Hibernate.isInitialized(ann.tags)))
                    .containsOnly(false);
        });
        assertThat(runs).hasValue(3);
    }

    @Test
    void aRequestsEntityMayPointToOneThatTheMethodIsAboutToSave() throws Exception {
        Long id = customers.save(Customer.named("ann")).id;
        EntityManagerFactory factory = context.getBean(EntityManagerFactory.class);
        try (EntityManager manager = factory.createEntityManager()) {
            TransactionSynchronizationManager.bindResource(factory, new EntityManagerHolder(manager));
            Customer bob = Customer.named("bob");
            manager.find(Customer.class, id).referrer = bob;
            service.retried(bob, customers::save);
        } finally {
            TransactionSynchronizationManager.unbindResource(factory);
        }
        assertThat(rows("SELECT name, referrer_id IS NULL FROM customer")).containsExactly("(ann,f)", "(bob,t)");
    }

    @Test
    void lookingForARequestsUnsavedChangesRunsNoCallbackAndNoCascade() throws Exception {
        Long id = customers.save(Customer.named("ann")).id;
        EntityManagerFactory factory = context.getBean(EntityManagerFactory.class);
        try (EntityManager manager = factory.createEntityManager()) {
            TransactionSynchronizationManager.bindResource(factory, new EntityManagerHolder(manager));
            Customer ann = manager.find(Customer.class, id);
            ann.visits++;
            service.retried(id, it -> assertThat(ann.updates).isZero());
            assertThat(ann.updates).isOne();
            Hibernate.initialize(ann.addresses);
            Object address = ann.at(1).addresses.get(0);
            service.retried(id, it -> assertThat(manager.contains(address)).isFalse());
        } finally {
            TransactionSynchronizationManager.unbindResource(factory);
        }
        assertThat(rows("SELECT visits, number FROM customer JOIN address ON customer_id = id"))
                .containsExactly("(1,1)");
    }

    @Test
    void anEntityThatWasNewIsNotMergedOverARowThatCameMeanwhile() {
        assertThatThrownBy(() -> service.retried(new Coupon(), coupon -> {
                    if (runs.get() == 1) {
                        direct.update("INSERT INTO coupon (code, holder) VALUES ('welcome', 'other')");
                    }
                    context.getBean(Shop.Coupons.class).save(coupon);
                    conflictOnce();
                }))
                .isInstanceOf(DataIntegrityViolationException.class);
        assertThat(rows("SELECT holder FROM coupon")).containsExactly("(other)");
    }

    @Test
    void anAggregateOfSpringDataJdbcIsInsertedAndUpdated() throws Exception {
        Basket basket = new Basket();
        List<Long> versions = new ArrayList<>();
        for (int call = 0; call < 2; call++) {
            runs.set(0);
            service.retried(basket, it -> {
                context.getBean(JdbcAggregateOperations.class).save(it);
                conflictOnce();
            });
            assertThat(runs).hasValue(2);
            assertThat(rows("SELECT b.id, version, l.id FROM basket b JOIN basket_line l ON basket = b.id"))
                    .containsExactly("(%d,%d,%d)".formatted(basket.id, basket.version, basket.lines.get(0).id));
            versions.add(basket.version);
        }
        assertThat(versions).containsExactly(0L, 1L);
    }

    @Test
    void anEntityThatACallbackHasCapturedIsPutBack() throws Exception {
        Customer ann = Customer.named("ann");
        service.retried("nothing", nothing -> {
            customers.save(ann);
            conflictOnce();
        });
        assertThat(runs).hasValue(2);
        assertThat(rows("SELECT name FROM customer WHERE id = " + ann.id)).containsExactly("(ann)");
    }

    @Test
    void aRepositorysOwnMethodIsRunAgain() {
        Customer ann = customers.saveThen(Customer.named("ann"), this::conflictOnce);
        assertThat(runs).hasValue(2);
        assertThat(rows("SELECT name FROM customer WHERE id = " + ann.id)).containsExactly("(ann)");
    }

    @ParameterizedTest
    @ValueSource(strings = {"RetryTransaction", "CallsDependency"})
    void aConsumedIteratorFailsTheCallRatherThanSaveNothing(String annotation) {
        Throwable thrown = catchThrowable(
                () -> run(annotation, List.of(Customer.named("ann")).iterator(), all -> {
                    all.forEachRemaining(customers::save);
                    conflictOnce();
                }));
        assertNotRunAgain(thrown, "used up");
        assertThat(customers.count()).isZero();
    }

    @ParameterizedTest
    @ValueSource(strings = {"RetryTransaction", "CallsDependency", "lazy"})
    void anEntityOfAnOpenEntityManagerRulesOutAnotherAttempt(String how) {
        Long id = customers.save(Customer.named("ann")).id;
        EntityManagerFactory factory = context.getBean(EntityManagerFactory.class);
        try (EntityManager manager = factory.createEntityManager()) {
            TransactionSynchronizationManager.bindResource(factory, new EntityManagerHolder(manager));
            Customer bob = Customer.named("bob");
            bob.referrer =
                    how.equals("lazy") ? manager.getReference(Customer.class, id) : manager.find(Customer.class, id);
            Throwable thrown =
                    catchThrowable(() -> run(how.equals("lazy") ? "RetryTransaction" : how, bob, customer -> {
                        conflictOnce();
                        customers.save(customer);
                    }));
            assertNotRunAgain(thrown, "open EntityManager");
        } finally {
            TransactionSynchronizationManager.unbindResource(factory);
        }
        assertThat(rows("SELECT name FROM customer")).containsExactly("(ann)");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void anIdThatWasCommittedStaysForTheNextAttempt(boolean byCheckedException) throws Exception {
        Step<Customer> step = customer -> {
            customers.save(customer);
            if (runs.incrementAndGet() == 1) {
                throw new IOException("Spring commits on this");
            }
        };
        if (byCheckedException) {
            service.called(Customer.named("ann"), step);
        } else {
            service.calledWithoutTransaction(Customer.named("ann"), step);
        }
        assertThat(runs).hasValue(2);
        assertThat(rows("SELECT name FROM customer")).containsExactly("(ann)");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aDependencyStopsWhereARollbackLeavesAChangeThatItMayNotUndo(boolean stage) {
        Step<Customer> step = customer -> {
            customers.save(customer);
            conflictOnce();
        };
        Customer ann = Customer.named("ann");
        Throwable thrown = stage
                ? catchThrowable(() -> service.calledLater(ann, step)
                                .toCompletableFuture()
                                .get(1, TimeUnit.MINUTES))
                        .getCause()
                : catchThrowable(() -> service.calledWithoutTransaction(ann, it -> service.once(it, step)));
        assertNotRunAgain(thrown, "has changed");
        assertThat(customers.count()).isZero();
    }

    @Test
    void aDependencyStopsWhereAnotherThreadsRollbackLeavesAnId() {
        Throwable thrown = catchThrowable(() -> service.calledWithoutTransaction(Customer.named("ann"), customer -> {
            TransactionTemplate transactions = context.getBean(TransactionTemplate.class);
            CompletableFuture.runAsync(() -> transactions.executeWithoutResult(status -> {
                        customers.save(customer);
                        conflictOnce();
                    }))
                    .join();
        }));
        assertThat(thrown).hasCauseInstanceOf(ConcurrencyFailureException.class);
        assertThat(runs).hasValue(1);
        assertThat(customers.count()).isZero();
    }

    @Test
    void anAttemptThatIsRuledOutIsNoSuccessForTheCircuit() {
        var circuit = context.getBean(Dependency.class).circuit();
        long succeeded = circuit.succeeded();
        long failed = circuit.failed();
        assertThatThrownBy(() -> service.calledWithoutTransaction(List.of(1).iterator(), numbers -> {
                    runs.addAndGet(numbers.next());
                    throw new UncheckedIOException(new IOException("reset"));
                }))
                .isInstanceOf(UncheckedIOException.class);
        assertThat(runs).hasValue(1);
        assertThat(List.of(circuit.succeeded(), circuit.failed())).containsExactly(succeeded, failed + 1);
    }
}
