package dev.rideout.spring.messaging;

import static dev.rideout.spring.messaging.Apps.await;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Job;
import dev.rideout.outbox.SnoozeException;
import dev.rideout.spring.JobHandler;
import dev.rideout.spring.Outbox;
import dev.rideout.spring.RetryTransaction;
import dev.rideout.testkit.PostgresServer;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Isolation;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionTemplate;

class JobHandlerTest {
    private static PostgresServer server;
    private static ConfigurableApplicationContext context;
    private static Outbox outbox;
    private static JdbcTemplate jdbc;
    private static TransactionTemplate transaction;

    record Offer(long id) {}

    static class Work {
        private final AtomicInteger snoozes = new AtomicInteger();

        // docs:begin spring-jobs
        @JobHandler(value = "report", cron = "30 2 * * *", zone = "Europe/Paris")
        @Transactional
        public void report(Delivery job) {
            save("report", job.added().toString());
        }
        // docs:end

        @JobHandler(value = "off", cron = "${off.cron:-}")
        public void off() {}

        @JobHandler("expire")
        @Transactional
        public void expire(Offer offer, Delivery job) {
            save("expire", offer.id() + " at attempt " + job.attempt());
            if (snoozes.incrementAndGet() == 1) {
                throw new SnoozeException(Duration.ZERO);
            }
        }

        @JobHandler("deposed")
        @RetryTransaction
        @Transactional
        public void deposed(Delivery job) {
            save("deposed", "attempt " + job.attempt());
            if (job.attempt() == 1) {
                CompletableFuture.runAsync(() -> jdbc.update(
                                "UPDATE rideout.outbox_job SET claim = 1, due_ms = 0 WHERE type = 'deposed'"))
                        .join();
            }
        }

        @JobHandler("checked")
        @Transactional(isolation = Isolation.REPEATABLE_READ)
        public void checked(Delivery job) throws IOException {
            save("checked", "attempt " + job.attempt() + " saw " + jobs("checked") + " jobs");
            if (job.attempt() == 1) {
                throw new IOException("Not yet");
            }
        }

        @JobHandler("lenient")
        @Transactional(noRollbackFor = IllegalStateException.class)
        public void lenient(Delivery job) {
            save("lenient", "attempt " + job.attempt());
            if (job.attempt() == 1) {
                throw new IllegalStateException("Not yet");
            }
        }

        @JobHandler("reading")
        @Transactional(readOnly = true)
        public void reading(Delivery job) {
            CompletableFuture.runAsync(() -> save("reading", "attempt " + job.attempt()))
                    .join();
        }
    }

    @EnableAutoConfiguration
    static class App {}

    @BeforeAll
    static void start() {
        server = PostgresServer.launch();
        context = Apps.start(
                List.of(App.class, Work.class),
                Apps.on(server, PostgresServer.DATABASE),
                "rideout.jobs.checked.policy.initial-delay=1ms",
                "rideout.jobs.lenient.policy.initial-delay=1ms");
        outbox = context.getBean(Outbox.class);
        jdbc = context.getBean(JdbcTemplate.class);
        transaction = context.getBean(TransactionTemplate.class);
        jdbc.execute("CREATE TABLE effect (type TEXT, text TEXT)");
    }

    @AfterAll
    static void stop() {
        context.close();
        server.close();
    }

    @Test
    void aRunThatHasLostItsClaimCommitsNothing() {
        assertThat(run("deposed")).containsExactly("attempt 2");
    }

    @Test
    void aSnapshotTransactionCompletesFirstAndACheckedExceptionRollsItBack() {
        assertThat(run("checked")).containsExactly("attempt 2 saw 0 jobs");
    }

    @Test
    void anExceptionThatIsToCommitLeavesTheJobForAnotherAttempt() {
        assertThat(run("lenient")).containsExactly("attempt 1", "attempt 2");
    }

    @Test
    void aReadOnlyHandlersJobIsCompletedAfterwards() {
        assertThat(run("reading")).containsExactly("attempt 1");
    }

    @Test
    void jobsWithObjectsAreScheduledCancelledAndSnoozed() {
        Offer offer = new Offer(3);
        Instant tomorrow = Instant.now().plus(Duration.ofDays(1));
        transaction.executeWithoutResult(status -> {
            // docs:begin spring-schedule
            String id = outbox.schedule(Job.of("expire").at(tomorrow), offer).orElseThrow();
            // docs:end
            outbox.schedule(Job.of("expire").uniqueKey("k").at(tomorrow));
            assertThat(outbox.cancel("expire", id)).isTrue();
            assertThat(outbox.cancelByKey("expire", "k")).isTrue();
            outbox.schedule(Job.of("expire").at(Instant.now()), new Offer(4));
        });

        await(() -> jobs("expire") == 0);
        assertThat(effects("expire")).containsExactly("4 at attempt 1");
    }

    @Test
    void anAnnotationsScheduleRunsItsTickAndMovesOn() {
        await(() -> jobs("report") == 1);
        jdbc.update("UPDATE rideout.outbox_job SET due_ms = 0, added_ms = 0 WHERE type = 'report'");

        await(() -> effects("report").contains(Instant.EPOCH.toString()));
        assertThat(jdbc.queryForObject("""
                SELECT to_char(to_timestamp(due_ms / 1000) AT TIME ZONE 'Europe/Paris', 'HH24:MI')
                FROM rideout.outbox_job WHERE type = 'report'""", String.class)).isIn("02:30", "03:00");
        assertThat(jobs("off")).isZero();
    }

    private static List<String> run(String type) {
        transaction.executeWithoutResult(status -> outbox.enqueue(Job.of(type)));
        await(() -> jobs(type) == 0);
        return effects(type);
    }

    private static void save(String type, String text) {
        jdbc.update("INSERT INTO effect VALUES (?, ?)", type, text);
    }

    private static List<String> effects(String type) {
        return jdbc.queryForList("SELECT text FROM effect WHERE type = ? ORDER BY text", String.class, type);
    }

    private static long jobs(String type) {
        return jdbc.queryForObject("SELECT COUNT(*) FROM rideout.outbox_job WHERE type = ?", Long.class, type);
    }
}
