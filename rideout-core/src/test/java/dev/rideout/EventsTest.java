package dev.rideout;

import static dev.rideout.Event.Alert.Kind.CIRCUIT_OPENED;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.read.ListAppender;
import dev.rideout.spi.Gate;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.slf4j.LoggerFactory;

public class EventsTest {
    /** Found through META-INF/services. It answers by logging, which is all that it shares with the test. */
    public static final class Provided implements Listener {
        @Override
        public void on(Event event) {
            if (event.dependency().equals("provided")) {
                LoggerFactory.getLogger("dev.rideout").info("provided: heard by the service");
            }
        }
    }

    private final Bench bench = new Bench();
    private final Logger logger = (Logger) LoggerFactory.getLogger("dev.rideout");
    private final ListAppender<ILoggingEvent> appender = new ListAppender<>();

    @BeforeEach
    void captureTheLog() {
        appender.start();
        logger.addAppender(appender);
    }

    @AfterEach
    void releaseTheLog() {
        logger.detachAppender(appender);
    }

    private List<String> log(String dependency) {
        bench.clock.runDue();
        synchronized (appender) {
            return appender.list.stream()
                    .filter(line -> line.getFormattedMessage().startsWith(dependency))
                    .map(line -> line.getLevel() + " " + line.getFormattedMessage())
                    .toList();
        }
    }

    @Test
    void retriesWarnAndNestedLayersLogOneReportWithoutTheMessage() {
        Dependency outer = bench.builder("shop").build();
        Dependency inner = bench.builder("shop-db").build();
        Throwable thrown = catchThrowable(() -> outer.callIdempotent(() -> inner.callIdempotent(
                bench.failing(() -> new RuntimeException("secret", new SQLException("secret", "08006"))))));
        String cause = "java.lang.RuntimeException (SQLState 08006)";
        assertThat(log("shop"))
                .containsExactly(
                        "WARN shop-db: attempt 1 failed with " + cause + "; retrying in 50ms",
                        "WARN shop-db: attempt 2 failed with " + cause + "; retrying in 100ms",
                        "ERROR shop-db: gave up after 3 attempts in 150ms (attempts used); the last failure was "
                                + cause);
        assertThat(bench.events(Event.class).toString()).contains("08006").doesNotContain("secret");
        assertThat(AttemptHistory.of(thrown).toString())
                .contains("#3 at 150ms MAYBE_APPLIED")
                .doesNotContain("secret");
    }

    @Test
    void theLogStaysShortThroughAnHourOfFailuresAndSaysWhatItLeftOut() {
        Gate gate = Gate.builder("noisy", Policy.defaults()).clock(bench.clock).build();
        for (int tick = 0; tick < 36_000; tick++) {
            gate.retrying(1, ofMillis(1), new IOException());
            bench.clock.advance(ofMillis(100));
        }
        assertThat(log("noisy")).hasSize(124).last().asString().endsWith("(299 more like this were not logged)");
    }

    @Test
    void alertsAndUnknownCommitsAreAlwaysLogged() {
        Gate gate = Gate.builder("vital", Policy.defaults()).clock(bench.clock).build();
        for (int n = 0; n < 20; n++) {
            gate.emit(new Event.CommitUnknown("vital", gate.now(), "id-" + n));
            gate.emit(new Event.Alert("vital", gate.now(), Event.Alert.Kind.DATA_LOST, "gone"));
        }
        assertThat(log("vital"))
                .hasSize(40)
                .allMatch(line -> line.startsWith("ERROR"))
                .anyMatch(line -> line.endsWith("rideout outcome id-19"));
    }

    @Test
    void everyEventOfTheDriverIsLoggedInWords() {
        Gate gate = Gate.builder("db", Policy.defaults()).clock(bench.clock).build();
        gate.emit(new Event.ConnectionLost("db", gate.now(), "57P01"));
        gate.emit(new Event.Reconnected("db", gate.now(), ofMillis(1200)));
        gate.emit(new Event.Replayed("db", gate.now(), 4));
        gate.emit(new Event.ReplayRefused("db", gate.now(), "rows differ"));
        gate.emit(new Event.CommitSettled("db", gate.now(), true));
        assertThat(log("db"))
                .containsExactly(
                        "WARN db: a connection was lost: 57P01",
                        "INFO db: reconnected after 1.2s",
                        "INFO db: replayed a transaction; steps: 4",
                        "WARN db: a lost transaction was not replayed, and committed nothing: rows differ",
                        "INFO db: a commit lost its reply, and proved committed");
    }

    @Test
    void aListenerOnTheClassPathHearsEveryGate() {
        Gate.builder("provided", Policy.defaults()).clock(bench.clock).build().shed();
        assertThat(log("provided")).contains("INFO provided: heard by the service");
    }

    @Test
    void aListenerThatFallsBehindLearnsWhatItMissedButStillGetsAlerts() {
        Gate gate = bench.gate(Policy.defaults()).build();
        for (int n = 0; n < 5000; n++) {
            gate.shed();
        }
        gate.emit(new Event.Alert("remote", gate.now(), CIRCUIT_OPENED, "down"));
        assertThat(bench.events(Event.Shed.class)).hasSize(4096);
        assertThat(bench.events(Event.Dropped.class))
                .extracting(Event.Dropped::events)
                .containsExactly(904L);
        assertThat(bench.alerts()).containsExactly(CIRCUIT_OPENED);
    }

    @Test
    void aListenerThatThrowsOrBlocksAffectsNeitherTheCallNorTheOthers() throws Exception {
        Semaphore never = new Semaphore(0);
        AtomicInteger thrown = new AtomicInteger();
        List<Event> heard = new CopyOnWriteArrayList<>();
        Dependency remote = Dependency.builder("listened", Bench.policy("backoff=immediate"))
                .listener(event -> never.acquireUninterruptibly())
                .listener(event -> {
                    thrown.incrementAndGet();
                    throw new AssertionError();
                })
                .listener(heard::add)
                .build();
        try {
            assertThat(remote.callIdempotent(bench.failing(2, IOException::new)))
                    .isEqualTo("ok");
            await().until(() -> heard.size() == 2 && thrown.get() == 2 && never.hasQueuedThreads());
        } finally {
            never.release(2);
        }
    }
}
