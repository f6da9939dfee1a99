package dev.rideout.outbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rideout.jdbc.Database;
import dev.rideout.outbox.consume.Fingerprints;
import dev.rideout.testkit.Fault;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.RequestMatcher;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

@ParameterizedClass
@EnumSource(Vendor.class)
class InboxTest extends OutboxFixture {
    @Parameter
    Vendor vendor;

    private Inbox inbox;

    @Override
    Vendor vendor() {
        return vendor;
    }

    @BeforeEach
    void openInbox() throws SQLException {
        inbox = Inbox.builder(db.dataSource()).schema(schema).open();
        execute(direct(), "CREATE TABLE rideout.shipment (n INT)");
    }

    private void ship(Connection connection) throws SQLException {
        execute(connection, "INSERT INTO rideout.shipment VALUES (1)");
    }

    private boolean once(Database database, String consumer, String id) throws SQLException {
        return database.transaction(connection -> inbox.once(connection, consumer, id, () -> ship(connection)));
    }

    @Test
    void aRedeliveryHasNoSecondEffect() throws Exception {
        // docs:begin inbox
        Handler handler = delivery ->
                db.transaction(connection -> inbox.once(connection, "shipping", delivery.id(), () -> ship(connection)));
        // docs:end
        Delivery delivery = new Delivery("m", "t", null, null, Map.of(), new byte[0], Instant.EPOCH, 1);

        handler.handle(delivery);
        handler.handle(delivery.again());

        assertThat(count("shipment")).isEqualTo(1);
    }

    /** As a Kafka consumer calls it, for a record with this id and this content. */
    private boolean onceWith(String id, String content) throws SQLException {
        Fingerprints.attach(id, () -> content.getBytes(StandardCharsets.UTF_8));
        try {
            return once(db, "a", id);
        } finally {
            Fingerprints.detach(id);
        }
    }

    @Test
    void differentMessagesWithOneIdEachHaveTheirEffectOnce() throws Exception {
        for (String content : new String[] {"created", "paid", "shipped"}) {
            assertThat(onceWith("42", content)).isTrue();
            assertThat(onceWith("42", content)).isFalse();
            assertThat(onceWith("42", "created")).isFalse();
        }
        assertThat(once(db, "a", "42"))
                .as("for an instance that knows only ids")
                .isFalse();

        // The id's own row is the first to be pruned.
        execute(direct(), "DELETE FROM rideout.inbox WHERE OCTET_LENGTH(message_id) = 2");
        assertThat(onceWith("42", "shipped")).isFalse();
        assertThat(onceWith("42", "returned")).isTrue();
        assertThat(count("shipment")).isEqualTo(4);
    }

    @Test
    void anIdThatWasStoredWithoutItsContentStillDropsItsDuplicate() throws Exception {
        assertThat(once(db, "a", "42")).isTrue();

        assertThat(onceWith("42", "created")).isFalse();
        assertThat(onceWith("42", "created")).isFalse();
        assertThat(onceWith("42", "paid")).isTrue();
    }

    @Test
    void eachConsumerGetsEachMessageOnceAndIdsThatLookAlikeDiffer() throws Exception {
        String longest = "\u20ac".repeat(255);
        for (String id : new String[] {"m", "M", "m ", longest}) {
            assertThat(once(db, "a", id)).isTrue();
            assertThat(once(db, longest, id)).isTrue();
            assertThat(once(db, "a", id)).isFalse();
        }

        assertThat(count("shipment")).isEqualTo(8);
        assertThatThrownBy(() -> inbox.once(direct(), "a", "n", () -> {})).hasMessageContaining("autocommit");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void theSecondOfTwoInstancesWaitsAndActsOnlyIfTheFirstRollsBack(boolean firstCommits) throws Exception {
        Connection first = begin();
        assertThat(inbox.once(first, "a", "m", () -> ship(first))).isTrue();
        FaultProxy proxy = proxy();
        AtomicBoolean asked = new AtomicBoolean();
        RequestMatcher insert = RequestMatcher.running(".inbox (");
        proxy.dropRequest(request -> insert.matches(request) && asked.getAndSet(true) && !asked.get(), 1);
        Database other = database(server.url(proxy));
        FutureTask<Boolean> second = new FutureTask<>(() -> once(other, "a", "m"));
        new Thread(second).start();
        eventually(asked::get);

        if (firstCommits) {
            first.commit();
        } else {
            first.rollback();
        }

        assertThat(second.get()).isEqualTo(!firstCommits);
        assertThat(count("shipment")).isEqualTo(1);
    }

    @Test
    void workThatThrowsIsUndoneEvenIfTheCallerCommits() throws Exception {
        Connection connection = begin();
        inbox.once(connection, "a", "earlier", () -> ship(connection));
        assertThatThrownBy(() -> inbox.once(connection, "a", "m", () -> {
                    ship(connection);
                    throw new IOException();
                }))
                .isInstanceOf(IOException.class);
        connection.commit();

        assertThat(once(db, "a", "earlier")).isFalse();
        assertThat(once(db, "a", "m")).isTrue();
        assertThat(count("shipment")).isEqualTo(2);
    }

    @Test
    void workThatLostItsTransactionLeavesAnotherInstancesRecordAlone() throws Exception {
        Connection victim = begin();
        assertThatThrownBy(() -> inbox.once(victim, "a", "m", () -> {
                    // What MariaDB and H2 do to the victim of a deadlock.
                    victim.rollback();
                    assertThat(once(db, "a", "m")).isTrue();
                    throw new IOException();
                }))
                .isInstanceOf(IOException.class);
        victim.commit();

        assertThat(once(db, "a", "m")).isFalse();
        assertThat(count("shipment")).isEqualTo(1);
    }

    @Test
    void workIsReplayedAfterTheConnectionIsLost() throws Exception {
        FaultProxy proxy = proxy();
        try (Connection connection = database(server.url(proxy)).dataSource().getConnection()) {
            connection.setAutoCommit(false);
            for (String id : new String[] {"m", "m", "n"}) {
                inbox.once(connection, "a", id, () -> {
                    assertThat(proxy.resetAll()).isPositive();
                    ship(connection);
                });
            }
            connection.commit();
        }

        assertThat(once(db, "a", "n")).isFalse();
        assertThat(count("shipment")).isEqualTo(2);
    }

    @Test
    void aLostCommitReplyHasOneEffect() throws Exception {
        FaultProxy proxy = proxy();
        Database through = database(server.url(proxy));
        Fault lost = proxy.dropReply(RequestMatcher.commitOf(".shipment"), 1);

        assertThat(once(through, "a", "m")).isTrue();
        assertThat(once(through, "a", "m")).isFalse();

        assertThat(lost.fired()).isEqualTo(1);
        assertThat(count("shipment")).isEqualTo(1);
    }

    @Test
    void idsArePrunedWhenTheirOwnTimeIsOver() throws Exception {
        once(db, "patient", "m");
        Inbox.Builder forgetful = Inbox.builder(db.dataSource()).schema(schema).retention(Duration.ofMillis(1));
        Inbox first = forgetful.open();
        db.transaction(connection -> {
            for (int n = 0; n < 600; n++) {
                first.once(connection, "hasty", "m" + n, () -> {});
            }
            return null;
        });

        // Its first use sets the pruning off.
        inbox = forgetful.open();
        assertThat(once(db, "patient", "m")).isFalse();

        eventually(() -> count("inbox") < 100);
        eventually(() -> inbox.prune() == 0 && count("inbox") == 1);
        assertThat(once(db, "patient", "m")).isFalse();
    }
}
