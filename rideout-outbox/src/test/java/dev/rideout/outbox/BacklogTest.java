package dev.rideout.outbox;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.ConnectException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Backlogs on PostgreSQL, where the relay changes many rows by walking over them. */
class BacklogTest extends OutboxFixture {
    private final Arrivals arrivals = new Arrivals();

    @Override
    Vendor vendor() {
        return Vendor.POSTGRESQL;
    }

    @Test
    void messagesThatLieBetweenThoseOfABatchStayWhereTheyBelong() throws Exception {
        // Every seventh is unwanted, and every tenth has a key whose first message is refused.
        add(IntStream.range(0, 3500)
                .mapToObj(n -> Message.to(n % 7 == 6 ? "x" : "t")
                        .key(n % 10 == 0 ? 0 : n)
                        .payload(Integer.toString(n)))
                .toList());
        Handler refusing = delivery -> {
            if (delivery.text().equals("0")) {
                throw new PermanentFailureException("refused");
            }
            arrivals.handle(delivery);
        };

        assertThat(relay(outbox, Subscription.handler("d", refusing).topics("t"))
                        .runOnce())
                .isTrue();

        assertThat(arrivals.texts().stream().map(Integer::valueOf).sorted())
                .containsExactlyElementsOf(IntStream.range(0, 3500)
                        .filter(n -> n % 7 != 6 && n % 10 != 0)
                        .boxed()
                        .toList());
        assertThat(List.of(count("outbox"), count("outbox_unwanted"), count("outbox_pending"), count("outbox_dead")))
                .containsExactly(0L, 500L, 299L, 1L);
    }

    @Test
    void discardingOneDestinationsBacklogHoldsUpNoOther() throws Exception {
        Relay old = start(Subscription.handler("old", delivery -> {
            throw new ConnectException();
        }));
        add("a1");
        eventually(() -> count("outbox_pending") == 1);
        old.close();
        start(Subscription.handler("new", arrivals));
        // A locked row stands in for a deletion that takes long.
        Connection slow = begin();
        execute(slow, "SELECT 1 FROM rideout.outbox_pending FOR UPDATE");
        FutureTask<Long> removal = new FutureTask<>(() -> outbox.destinations().remove("old", true));
        new Thread(removal).start();
        eventually(() -> isBlocking(slow));

        add("b1");

        arrivals.awaitSize(1);
        assertThat(removal).isNotDone();
        slow.rollback();
        assertThat(removal.get()).isEqualTo(2);
        eventually(() -> count("outbox_pending") == 0);
    }

    private static boolean isBlocking(Connection connection) throws Exception {
        try (Statement statement = connection.createStatement();
                ResultSet waiting = statement.executeQuery(
                        "SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))")) {
            return waiting.next();
        }
    }
}
