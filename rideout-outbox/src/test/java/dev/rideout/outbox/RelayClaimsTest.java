package dev.rideout.outbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rideout.Policy;
import dev.rideout.jdbc.Database;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What a relay holds, and what it lets go of. */
class RelayClaimsTest extends OutboxFixture {
    @Override
    Vendor vendor() {
        return Vendor.POSTGRESQL;
    }

    private long beats(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery("SELECT max(beat) FROM " + schema + ".outbox_claim")) {
            row.next();
            return row.getLong(1);
        }
    }

    @Test
    void handlersThatHoldEveryPooledConnectionCostNoClaim() throws Exception {
        Database own = database(server.url());
        CountDownLatch done = new CountDownLatch(1);
        AtomicInteger holding = new AtomicInteger();
        Handler holder = delivery -> {
            try (Connection connection = own.dataSource().getConnection()) {
                holding.incrementAndGet();
                done.await();
            }
        };
        closeLater(relay(outbox(own), Subscription.handler("d", holder))
                .lease(Duration.ofMillis(400))
                .start());
        add(IntStream.range(0, 8).mapToObj(key -> key + "-1").toArray(String[]::new));
        eventually(() -> holding.get() == 4);
        Connection watcher = direct();
        long before = beats(watcher);

        eventually(() -> beats(watcher) > before + 8);

        assertThat(holding).hasValue(4);
        done.countDown();
        awaitDrained("d");
        assertThat(holding).hasValue(8);
    }

    @Test
    void aStartThatFailsLeavesNothingStartedAndCanBeRepeated() throws Exception {
        Arrivals arrivals = new Arrivals();
        AtomicInteger starts = new AtomicInteger();
        Destination fickle = new Destination() {
            @Override
            public void start(String name, Policy policy) {
                if (starts.incrementAndGet() == 1) {
                    throw new IllegalStateException("not yet");
                }
            }

            @Override
            public CompletionStage<Outcome> send(Delivery delivery) {
                throw new AssertionError("It wants no such topic");
            }
        };
        Relay.Builder builder = relay(
                outbox,
                Subscription.handler("first", arrivals),
                Subscription.of("second", fickle).topics("none"));

        assertThatThrownBy(builder::start).hasMessage("not yet");

        closeLater(builder.start());
        add("a1");
        awaitDrained("first");
        assertThat(arrivals.size()).isOne();
    }
}
