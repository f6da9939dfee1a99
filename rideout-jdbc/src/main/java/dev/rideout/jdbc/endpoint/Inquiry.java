package dev.rideout.jdbc.endpoint;

import dev.rideout.jdbc.dialect.Backend;
import dev.rideout.jdbc.endpoint.Watchdog.Suspect;
import dev.rideout.jdbc.wire.Wire;
import java.net.SocketAddress;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Asks one host, over a side connection, whether the backends of its silent connections are still working. A connection
 * is cut only on evidence: its backend was twice found waiting for it, or the host {@linkplain Reachability is
 * gone} and no other connection has heard from it.
 */
final class Inquiry {
    private static final Duration WHILE_WORKING = Duration.ofMillis(500);

    /** A healthy backend looks idle while its reply is in transit, so it is asked about again. */
    private static final Duration SECOND_LOOK = Duration.ofMillis(300);

    /** Backends that waited for a lost one's locks fall idle one after another, and each wait adds to the outage. */
    private static final Duration WHEN_ALERT = Duration.ofMillis(50);

    private final Endpoint endpoint;
    private final Watchdog watchdog;
    private final Link first;
    private final SocketAddress address;
    private final Duration patience;

    Inquiry(Endpoint endpoint, Watchdog watchdog, Link first, SocketAddress address) {
        this.endpoint = endpoint;
        this.watchdog = watchdog;
        this.first = first;
        this.address = address;
        this.patience = endpoint.options().stallAfter().dividedBy(2);
    }

    void run() throws InterruptedException {
        // If the host can't be reached, any of these that is still silent has been so for the whole of stall-after.
        List<Suspect> suspects = watchdog.waiting(address);
        Map<Wire, Long> received = watchdog.receipts(address);
        Reachability host = new Reachability(endpoint, first, address, endpoint.slowLogin());
        try (Dialed side = host.connect(() -> suspects.stream().anyMatch(Suspect::stillSilent))) {
            if (side != null) {
                watch(side);
                return;
            }
        } catch (SQLException e) {
            // The side connection failed in turn. That proves nothing, and the next inquiry opens another.
        }
        if (host.isGone() && !heardSince(received)) {
            endpoint.avoid(first.target().host());
            suspects.forEach(watchdog::sever);
        } else {
            endpoint.clock().sleep(patience);
        }
    }

    private boolean heardSince(Map<Wire, Long> before) {
        Set<Wire> wires = new HashSet<>(before.keySet());
        wires.addAll(watchdog.receipts(address).keySet());
        return wires.stream().anyMatch(wire -> wire.receipts() > before.getOrDefault(wire, 0L));
    }

    private void watch(Dialed side) throws SQLException, InterruptedException {
        side.connection().setNetworkTimeout(Runnable::run, (int) Math.min(Integer.MAX_VALUE, patience.toMillis()));
        Set<Suspect> stuckBefore = Set.of();
        for (List<Suspect> suspects = watchdog.suspects(address);
                !suspects.isEmpty();
                suspects = watchdog.suspects(address)) {
            Set<Suspect> stuck = new HashSet<>();
            boolean asked = false;
            for (Suspect suspect : suspects) {
                Backend backend = suspect.link().backend();
                asked |= !backend.id().isEmpty();
                if (!backend.id().isEmpty()
                        && endpoint.dialect().servers().activity(side.connection(), side.backend(), backend)
                                == Backend.Activity.STUCK) {
                    stuck.add(suspect);
                }
            }
            if (!asked) {
                // Behind a pooler only the host can be asked about.
                endpoint.dialect().servers().handshake(side.connection(), side.url());
            }
            stuck.stream().filter(stuckBefore::contains).forEach(watchdog::sever);
            stuckBefore = stuck;
            endpoint.clock().sleep(watchdog.isAlert() ? WHEN_ALERT : stuck.isEmpty() ? WHILE_WORKING : SECOND_LOOK);
        }
    }
}
