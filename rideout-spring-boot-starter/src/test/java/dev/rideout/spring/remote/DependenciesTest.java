package dev.rideout.spring.remote;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rideout.CircuitHandle;
import dev.rideout.CircuitOpenException;
import dev.rideout.Dependency;
import dev.rideout.Failure;
import dev.rideout.spring.CallsDependency;
import dev.rideout.spring.DependencyCustomizer;
import java.time.Duration;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.client.HttpServerErrorException;
import org.springframework.web.client.ResourceAccessException;
import org.springframework.web.client.RestClient;

class DependenciesTest {
    private final Upstream upstream = new Upstream();
    private final ApplicationContextRunner runner = Apps.runner()
            .withUserConfiguration(Payments.class)
            .withPropertyValues(
                    "rideout.dependencies.payments.initialDelay=1ms",
                    "rideout.dependencies.payments.open-after-failures=100");

    static class Payments {
        private final RestClient client = RestClient.create();

        // docs:begin spring-calls-dependency
        @CallsDependency(value = "payments", idempotent = true)
        public @Nullable String receipt(String url) {
            return client.get().uri(url).retrieve().body(String.class);
        }
        // docs:end

        @CallsDependency("payments")
        public void charge(String url) {
            client.post().uri(url).retrieve().toBodilessEntity();
        }

        @CallsDependency(value = "payments", idempotent = true)
        public <T> CompletionStage<T> later(Supplier<T> work) {
            return CompletableFuture.supplyAsync(work);
        }

        @Transactional
        @CallsDependency(value = "payments", idempotent = true)
        public void inTransaction(Runnable work) {
            work.run();
        }
    }

    record Holder(@Qualifier("payments") Dependency dependency) {}

    @AfterEach
    void stop() {
        upstream.close();
    }

    @Test
    void aNameIsAQualifierAndAnOpenCircuitStopsTheMethod() {
        runner.withPropertyValues("rideout.dependencies.mail=")
                .withBean(Holder.class)
                .run(context -> {
                    assertThat(context).getBeans(Dependency.class).hasSize(2);
                    context.getBean(Holder.class).dependency().circuit().force(CircuitHandle.Force.OPEN);
                    assertThatThrownBy(() -> context.getBean(Payments.class).receipt(upstream.url("/200")))
                            .isInstanceOf(CircuitOpenException.class);
                    assertThat(upstream.received("/200")).isEmpty();
                });
    }

    @Test
    void onlyAnIdempotentMethodRunsAgainAfterItMayHaveActed() {
        runner.run(context -> {
            Payments payments = context.getBean(Payments.class);
            assertThat(payments.receipt(upstream.url("/503,502,200"))).isEqualTo("ok");
            assertThatThrownBy(() -> payments.receipt(upstream.url("/500,200")))
                    .isInstanceOf(HttpServerErrorException.class);
            assertThatThrownBy(() -> payments.charge(upstream.url("/drop,200")))
                    .isInstanceOf(ResourceAccessException.class);
            assertThatThrownBy(() -> payments.charge(upstream.url("/503,200")))
                    .isInstanceOf(HttpServerErrorException.class);
            assertThat(upstream.received("/drop,200")).hasSize(1);
            assertThat(upstream.received("/503,200")).hasSize(1);
        });
    }

    @Test
    void aStageIsRetriedByACustomizersRule() {
        DependencyCustomizer rule =
                (name, builder) -> builder.onException(IllegalStateException.class, e -> Failure.maybeApplied());
        runner.withBean(DependencyCustomizer.class, () -> rule).run(context -> {
            AtomicInteger runs = new AtomicInteger();
            CompletionStage<Integer> result = context.getBean(Payments.class).later(() -> {
                if (runs.incrementAndGet() < 3) {
                    throw new IllegalStateException("busy");
                }
                return runs.get();
            });
            assertThat(result.toCompletableFuture().get(1, TimeUnit.MINUTES)).isEqualTo(3);
        });
    }

    @Test
    void aStageThatTimesOutIsNotStartedAgainOnAUsedIterator() {
        runner.withPropertyValues("rideout.dependencies.payments.attempt-timeout=50ms")
                .run(context -> {
                    Iterator<Integer> amounts = List.of(1, 2).iterator();
                    CompletableFuture<Integer> reply = new CompletableFuture<>();
                    CompletableFuture<Integer> sent = new CompletableFuture<>();
                    assertThat(context.getBean(Payments.class).later(() -> {
                                sent.complete(amounts.next());
                                return reply.join();
                            }))
                            .failsWithin(Duration.ofMinutes(1))
                            .withThrowableThat()
                            .withCauseInstanceOf(TimeoutException.class);
                    reply.complete(0);
                    assertThat(sent.get(1, TimeUnit.MINUTES)).isOne();
                    assertThat(amounts).toIterable().containsExactly(2);
                });
    }

    @Test
    void attemptsAreNotMultipliedAroundAProtectedClient() {
        runner.run(context -> {
            RestClient rest = context.getBean(RestClient.Builder.class)
                    .baseUrl(upstream.url(""))
                    .build();
            Dependency payments = context.getBean(Dependency.class);
            assertThatThrownBy(() -> payments.callIdempotent(
                            () -> rest.get().uri("/503").retrieve().toBodilessEntity()))
                    .isInstanceOf(HttpServerErrorException.class);
            assertThat(context.getBean(Payments.class)
                            .later(() ->
                                    rest.put().uri("/drop").body("x").retrieve().toBodilessEntity()))
                    .failsWithin(Duration.ofMinutes(1))
                    .withThrowableThat()
                    .withCauseInstanceOf(ResourceAccessException.class);
            assertThat(upstream.received("/503")).hasSize(3);
            assertThat(upstream.received("/drop")).hasSize(3);
            assertThat(payments.circuit().failed()).isEqualTo(2);
        });
    }

    @EnableTransactionManagement
    static class Transactions {}

    @Test
    void eachAttemptHasATransactionOfItsOwn() {
        var source = new DriverManagerDataSource("jdbc:h2:mem:attempts;DB_CLOSE_DELAY=-1");
        var jdbc = new JdbcTemplate(source);
        jdbc.execute("create table attempts (n int)");
        runner.withUserConfiguration(Transactions.class)
                .withBean(DataSourceTransactionManager.class, () -> new DataSourceTransactionManager(source))
                .run(context -> {
                    AtomicInteger runs = new AtomicInteger();
                    context.getBean(Payments.class).inTransaction(() -> {
                        jdbc.update("insert into attempts values (?)", runs.incrementAndGet());
                        RestClient.create()
                                .get()
                                .uri(upstream.url("/503,503,200"))
                                .retrieve()
                                .toBodilessEntity();
                    });
                    assertThat(jdbc.queryForList("select n from attempts", Integer.class))
                            .containsExactly(3);
                });
        jdbc.execute("shutdown");
    }

    @Test
    void aNameThatIsNotConfiguredStopsStartUp() {
        Apps.runner()
                .withUserConfiguration(Payments.class)
                .withPropertyValues("rideout.dependencies.paymnts.deadline=1s")
                .run(context -> assertThat(context)
                        .getFailure()
                        .hasMessageContainingAll(
                                "rideout.dependencies.payments", "Payments.", "did you mean paymnts?"));
    }
}
