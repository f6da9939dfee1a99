package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.balance;
import static dev.rideout.jdbc.outage.Sql.eventually;
import static dev.rideout.jdbc.outage.Sql.execute;
import static dev.rideout.jdbc.outage.Sql.stateOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Event;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;

/** Which silences the watchdog takes for a fault. It works alike on every database. */
class SilenceTest extends OutageTest {
    private static final String SOON = "rideout.stall-after=500ms";

    @Override
    Vendor vendor() {
        return Vendors.POSTGRESQL;
    }

    @Test
    void aSlowQueryOutlastsABalancerThatOnlyRefusesNewConnections() throws Exception {
        String[] settings = {"rideout.stall-after=1s", "rideout.deadline=1s"};
        Connection slow = connect(settings);
        Connection busy = connect(settings);
        listenTo(slow);
        proxy.refuse();

        Future<String> query = inBackground(() -> stateOf(() -> execute(slow, vendor().sleep(4))));
        eventually(() -> balance(busy, 0) == 0 && query.isDone());

        assertThat(query.get()).isEqualTo(NO_ERROR);
        assertThat(eventsOf(Event.ConnectionLost.class)).isEmpty();
    }

    @Test
    void aCopyThroughUnwrapThatFallsIntoABlackHoleEnds() throws Exception {
        // The server stops reading at a row that it must wait for, and the socket's buffers fill.
        Connection holder = direct();
        holder.setAutoCommit(false);
        execute(holder, "INSERT INTO account VALUES (500, 0)");
        CopyIn copy = begin(SOON).unwrap(PGConnection.class).getCopyAPI().copyIn("COPY account FROM STDIN");
        byte[] rows = "500\t0\n".repeat(200_000).getBytes(StandardCharsets.US_ASCII);

        int connections = proxy.accepted();
        Future<String> sending = inBackground(() -> stateOf(() -> {
            for (int i = 0; i < 200; i++) {
                copy.writeToCopy(rows, 0, rows.length);
            }
        }));

        awaitLockWaiters(1);
        eventually(() -> proxy.accepted() > connections);
        assertThat(sending).as("a copy that only waits for a lock").isNotDone();
        assertThat(proxy.silenceAll()).isPositive();

        assertThat(sending.get(30, TimeUnit.SECONDS)).startsWith("08");
    }
}
