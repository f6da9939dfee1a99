package dev.rideout.outbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rideout.Event;
import dev.rideout.jdbc.Database;
import dev.rideout.jdbc.RideoutConnection;
import dev.rideout.outbox.relay.Poll;
import dev.rideout.testkit.Fault;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.RequestMatcher;
import java.sql.Connection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

@ParameterizedClass
@EnumSource(Vendor.class)
class ProducingTest extends OutboxFixture {
    @Parameter
    Vendor vendor;

    @Override
    Vendor vendor() {
        return vendor;
    }

    @Test
    void whatIsRefusedWritesNothingAndLeavesTheTransactionUsable() throws Exception {
        Message good = Message.to("t").payload(new byte[1_000_000]);
        assertThatThrownBy(() -> outbox.add(direct(), good)).hasMessageContaining("autocommit");
        Connection connection = begin();

        assertThatThrownBy(() -> outbox.add(connection, List.of(good, good.header("a", "b"))))
                .hasMessageContaining("1000009 bytes, and the limit is 1000000");
        assertThatThrownBy(() -> outbox.add(connection, Message.to("t").header("a", "b".repeat(40_000))))
                .hasMessageContaining("headers have");
        assertThatThrownBy(() -> good.key("a\0")).hasMessageContaining("NUL");
        assertThatThrownBy(() -> good.key("k".repeat(256))).hasMessageContaining("1 to 255");
        assertThatThrownBy(() -> good.header("a\r\nb", "c")).hasMessageContaining("header's name");

        outbox.add(connection, good.key("\u00e9".repeat(255)));
        connection.commit();
        assertThat(count("outbox")).isEqualTo(1);
    }

    @Test
    void aTransactionThatAddsMessagesIsReplayedWithTheSameIds() throws Exception {
        FaultProxy proxy = proxy();
        Database through = database(server.url(proxy));
        List<String> ids = new ArrayList<>();
        Fault lostReply = proxy.dropReply(RequestMatcher.commitOf(".outbox"), 1);
        try (Connection connection = through.dataSource().getConnection()) {
            connection.unwrap(RideoutConnection.class).addListener(events::add);
            connection.setAutoCommit(false);
            ids.add(outbox.add(connection, message("t", "a1")));
            ids.addAll(outbox.add(
                    connection, List.of(message("t", "a2"), message("t", "a3").header("h", "v"))));
            assertThat(proxy.resetAll()).isPositive();
            ids.add(outbox.add(connection, message("t", "a4")));
            connection.commit();
        }

        assertThat(lostReply.fired()).isEqualTo(1);
        eventually(() -> !eventsOf(Event.Replayed.class).isEmpty());
        Arrivals arrivals = new Arrivals();
        assertThat(relay(outbox, Subscription.handler("d", arrivals)).runOnce()).isTrue();
        assertThat(arrivals.deliveries()).extracting(Delivery::id).isEqualTo(ids);
    }

    @Test
    void aCommitCallsTheRelayAndARollbackDoesNot() throws Exception {
        Poll poll = new Poll(Duration.ofMillis(1));
        outbox.messageSignals.subscribe(poll);
        try (Connection connection = db.dataSource().getConnection()) {
            connection.setAutoCommit(false);
            outbox.add(connection, message("t", "a1"));
            connection.rollback();
            connection.commit();
            outbox.add(connection, message("t", "a2"));
            assertThat(poll.await()).isFalse();

            connection.commit();

            assertThat(poll.await()).isTrue();
        }
    }
}
