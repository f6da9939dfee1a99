package dev.rideout.cdc;

import static dev.rideout.Event.Alert.Kind.STREAM_LOST;
import static dev.rideout.Event.Alert.Kind.STREAM_RESTORED;
import static dev.rideout.cdc.Site.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rideout.Event;
import dev.rideout.outbox.Handler;
import dev.rideout.outbox.Message;
import dev.rideout.outbox.Outbox;
import dev.rideout.outbox.PermanentFailureException;
import dev.rideout.outbox.Relay;
import dev.rideout.outbox.Subscription;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.Protocol;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What holds for every database's log. The producer never shares the relay's {@link Outbox}. */
abstract class StreamContract {
    final List<String> arrivals = new CopyOnWriteArrayList<>();
    final List<Event.Alert.Kind> alerts = new CopyOnWriteArrayList<>();
    /** The relay's statements on {@code outbox_router}, of which each look makes at least one. */
    final AtomicInteger queries = new AtomicInteger();

    Site site;
    Outbox producer;
    /** The relay's own connections pass through one, and the source's through the other. */
    FaultProxy tables;

    FaultProxy stream;
    Handler handler = delivery -> arrivals.add(delivery.text());
    Relay relay;

    private final Deque<AutoCloseable> open = new ArrayDeque<>();

    abstract Site site();

    abstract DatabaseServer launch();

    /** Returns a standby that has all that the primary has. */
    abstract DatabaseServer standbyOf(DatabaseServer primary);

    /** Kills the primary once the standby has caught up, and promotes that. */
    abstract void failOver(DatabaseServer primary, DatabaseServer standby);

    /** From now until the result is closed, this connection's commit gets into the log and stays invisible. */
    abstract AutoCloseable holdCommit(Connection connection) throws SQLException;

    abstract boolean isHeld();

    /** Takes away the place in the log that the cut stream had reached. */
    abstract void losePosition();

    @BeforeEach
    final void openSite() throws SQLException {
        use(site());
    }

    @AfterEach
    final void closeAll() throws Exception {
        while (!open.isEmpty()) {
            open.pop().close();
        }
    }

    @Test
    void aHealthyRelayDoesNotPollAndYetDeliversAnotherProducersCommit() throws Exception {
        Spy spy = startAndRest();
        assertThat(queries).as("the looks of the start were counted").hasPositiveValue();

        for (String text : List.of("1", "2", "3")) {
            deliver(text);
            awaitNoPolling(spy);
        }

        assertThat(arrivals).containsExactly("1", "2", "3");
        assertThat(alerts).isEmpty();
    }

    @Test
    void aCommitThatIsInTheLogBeforeItIsVisibleIsLookedForUntilItIs() throws Exception {
        Spy spy = startAndRest();
        spy.heart.lock();
        try {
            int looks = spy.looks.get();
            try (AutoCloseable held = addHeld("late")) {
                await().until(() -> spy.looks.get() > looks);
                awaitPolling();
                assertThat(arrivals).isEmpty();
            }
            await().until(() -> arrivals.contains("late"));
        } finally {
            spy.heart.unlock();
        }
        awaitNoPolling(spy);
    }

    @Test
    void aRetriedDeadLetterAndAnotherRelaysRoutingWakeAnIdleRelay() throws Exception {
        AtomicBoolean refusing = new AtomicBoolean(true);
        handler = delivery -> {
            if (refusing.get()) {
                throw new PermanentFailureException("Not yet");
            }
            arrivals.add(delivery.text());
        };
        add("dead");
        // The relay under test never holds a claim, whose renewals would find the retry too.
        await().until(() -> Relay.builder(producer)
                .add(Subscription.handler("d", handler).carryOn())
                .runOnce());
        refusing.set(false);
        Spy spy = startAndRest();
        awaitNoPolling(spy);
        spy.deaf = true;

        assertThat(producer.deadLetters().at("d").retry()).isEqualTo(1);
        await().until(() -> arrivals.contains("dead"));
        awaitNoPolling(spy);

        add("routed");
        await().until(() -> Relay.builder(producer)
                .add(Subscription.handler("other", delivery -> {}))
                .runOnce());
        await().until(() -> arrivals.contains("routed"));
    }

    @Test
    void aLostPositionMeansPollingOneAlertAndAReturnToTheStream() throws Exception {
        Spy spy = startAndRest();
        deliver("before");

        stream.refuse();
        assertThat(stream.resetAll()).isPositive();
        await().until(() -> !alerts.isEmpty());
        deliver("during");
        losePosition();
        int tried = stream.accepted();
        await().until(() -> stream.accepted() > tried);
        stream.heal();

        await().until(() -> alerts.contains(STREAM_RESTORED));
        awaitNoPolling(spy);
        deliver("after");
        assertThat(arrivals).containsExactly("before", "during", "after");
        assertThat(alerts).containsExactly(STREAM_LOST, STREAM_RESTORED);
    }

    /** On a busy machine the short timeout may strike more than once. */
    @Test
    void aStreamThatGoesSilentIsNoticedAndReplaced() throws Exception {
        Spy spy = start(site.cdc(site.url(stream.port())).heartbeat(Site.BEAT, Duration.ofSeconds(2)));
        spy.awaitRest();

        await().until(() -> stream.silenceExisting() > 0);
        deliver("unheard");

        await().until(() -> alerts.contains(STREAM_LOST));
        await().until(() -> alerts.contains(STREAM_RESTORED));
        deliver("heard");
        assertThat(arrivals).containsExactly("unheard", "heard");
    }

    @Test
    void afterAFailoverTheRelayFollowsThePromotedStandby() throws Exception {
        DatabaseServer primary = closeLater(launch());
        use(Site.on(primary));
        DatabaseServer standby = closeLater(standbyOf(primary));
        // The standby comes first, and must be passed over.
        String bothHosts = site.url(standby.port())
                .replace(":" + standby.port() + "/", ":" + standby.port() + ",127.0.0.1:" + primary.port() + "/");
        Spy spy = start(site.cdc(bothHosts));
        spy.awaitRest();
        deliver("before");
        await().until(() -> producer.status().of("d").messages() == 0);

        failOver(primary, standby);
        tables.redirect(standby.port());
        site = new Site(standby, site.database());
        add("during");

        await().until(() -> alerts.contains(STREAM_RESTORED) && arrivals.contains("during"));
        awaitNoPolling(spy);
        deliver("after");
        assertThat(arrivals).containsExactly("before", "during", "after");
        assertThat(alerts).containsExactly(STREAM_LOST, STREAM_RESTORED);
    }

    @Test
    void aSmallProcessTakesLargeTransactionsLogsNoSecretAndIsSucceededAfterAKill(@TempDir Path folder)
            throws Exception {
        Path log = folder.resolve("log");
        Process child = ChildRelay.start(site, log);
        closeLater(child::destroyForcibly);
        await().failFast(() -> !child.isAlive())
                .until(() -> Files.readString(log).contains("no longer polls"));

        try (Connection connection =
                site.server().connect(site.database(), site.server().user())) {
            connection.setAutoCommit(false);
            producer.add(
                    connection,
                    Collections.nCopies(
                            Outstanding.MOST_ROWS + 500, Message.to("t").payload("confidential")));
            producer.add(connection, Collections.nCopies(10, Message.to("t").payload("confidential".repeat(80_000))));
            connection.commit();
        }
        await().failFast(() -> !child.isAlive())
                .pollInterval(Duration.ofMillis(200))
                .until(() -> producer.status().of("d").messages() == 0);
        Spy successor = start(site.cdc(site.url()));
        assertThat(child.isAlive()).isTrue();
        child.destroyForcibly().waitFor();

        successor.awaitRest();
        deliver("after");
        awaitNoPolling(successor);
        assertThat(Files.readString(log))
                .contains("io.debezium")
                .doesNotContain("confidential", site.server().user().password());
        afterTakeover();
    }

    void afterTakeover() {}

    final <T extends AutoCloseable> T closeLater(T resource) {
        open.push(resource);
        return resource;
    }

    final void use(Site next) throws SQLException {
        site = next;
        producer = Outbox.open(closeLater(site.pool(site.url())));
        tables = closeLater(FaultProxy.before(site.server()));
        tables.dropRequest(
                request -> {
                    request.sql().stream()
                            .filter(sql -> sql.contains("outbox_router"))
                            .forEach(sql -> queries.incrementAndGet());
                    return false;
                },
                1);
        stream = closeLater(FaultProxy.start(DatabaseServer.HOST, site.server().port(), Protocol.OPAQUE));
    }

    final Spy start(Cdc cdc) throws SQLException {
        return start(new Spy(cdc));
    }

    final Spy start(Spy spy) throws SQLException {
        relay = closeLater(Relay.builder(Outbox.open(closeLater(site.pool(site.url(tables.port())))))
                .source(spy)
                .pollInterval(Duration.ofMillis(20))
                .add(Subscription.handler("d", handler))
                .listener(event -> {
                    if (event instanceof Event.Alert alert) {
                        alerts.add(alert.kind());
                    }
                })
                .start());
        return spy;
    }

    final Spy startAndRest() throws SQLException {
        Spy spy = start(site.cdc(site.url(stream.port())));
        spy.awaitRest();
        return spy;
    }

    final void assertRefused(String... words) {
        assertThatThrownBy(() -> start(site.cdc(site.url())))
                .isInstanceOfSatisfying(
                        SQLException.class, e -> assertThat(e.getSQLState()).isEqualTo("55000"))
                .hasMessageContainingAll(words);
    }

    final void add(String text) throws SQLException {
        try (Connection connection =
                site.server().connect(site.database(), site.server().user())) {
            connection.setAutoCommit(false);
            producer.add(connection, Message.to("t").key("k").payload(text));
            connection.commit();
        }
    }

    final void deliver(String text) throws SQLException {
        add(text);
        await().until(() -> arrivals.contains(text));
    }

    /** Commits a message that stays invisible until the result is closed. */
    final AutoCloseable addHeld(String text) throws SQLException {
        Connection connection =
                closeLater(site.server().connect(site.database(), site.server().user()));
        connection.setAutoCommit(false);
        producer.add(connection, Message.to("t").payload(text));
        AutoCloseable hold = holdCommit(connection);
        FutureTask<Void> commit = new FutureTask<>(() -> {
            connection.commit();
            return null;
        });
        new Thread(commit).start();
        await().until(this::isHeld);
        return () -> {
            hold.close();
            commit.get();
        };
    }

    final void awaitPolling() {
        int before = queries.get();
        await().until(() -> queries.get() >= before + 5);
    }

    /** A relay that polled would look fifteen times between four heartbeats. */
    final void awaitNoPolling(Spy spy) {
        await().until(() -> {
            int before = queries.get();
            spy.awaitBeats(4);
            return spy.resting && queries.get() == before;
        });
    }
}
