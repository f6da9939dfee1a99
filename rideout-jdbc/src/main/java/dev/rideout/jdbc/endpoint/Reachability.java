package dev.rideout.jdbc.endpoint;

import dev.rideout.Clock;
import dev.rideout.jdbc.dialect.Backend;
import dev.rideout.jdbc.endpoint.Dialer.Patience;
import dev.rideout.jdbc.wire.Wire;
import dev.rideout.spi.Deadline;
import java.net.SocketAddress;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Tries for a side connection to the host of a silent link, and says what a failure shows. Only silence shows that a host
 * is gone. A refusal may come from a full balancer or from a fault of our own, and neither harms a running query.
 */
final class Reachability {
    private static final int TRIES = 2;

    private final Endpoint endpoint;
    private final Clock clock;
    private final Link link;
    private final SocketAddress address;
    private final Duration brief;
    private final Duration slow;
    private volatile boolean answered;
    private boolean accepted;
    private boolean refused;
    private boolean gone;

    Reachability(Endpoint endpoint, Link link, SocketAddress address, Duration slowLogin) {
        this.endpoint = endpoint;
        this.clock = endpoint.clock();
        this.link = link;
        this.address = address;
        this.brief = endpoint.options().stallAfter().dividedBy(TRIES);
        this.slow = slowLogin;
    }

    /** Whether the host has vanished, or is out of reach while another has taken its place. */
    boolean isGone() {
        return gone && !answered;
    }

    /**
     * Returns null if no connection could be had.
     *
     * @param stillMatters false once there is no need to wait for a slow login
     */
    @Nullable
    Dialed connect(BooleanSupplier stillMatters) throws InterruptedException {
        for (int attempt = 1; attempt <= TRIES; attempt++) {
            Dialed side = tryBriefly();
            if (side != null || answered) {
                return side;
            }
        }
        gone = !(accepted || refused) || wasReplaced();
        return gone || refused ? null : awaitSlowLogin(stillMatters);
    }

    private @Nullable Dialed tryBriefly() throws InterruptedException {
        Wire wire = new Wire(address);
        try {
            return dial(link.target().host(), wire, new Patience(brief, brief, slow));
        } catch (SQLException e) {
            refused = !Dialer.wasSilent(e, wire);
            accepted |= wire.accepted();
            if (!wire.heard() && !wire.severed()) {
                // A refusal comes at once. A listener that is only being replaced gets time to return.
                clock.sleep(brief);
            }
            return null;
        } finally {
            answered = answered || wire.heard();
        }
    }

    /** One login is given its time. Brief ones go on beside it, since a host that returns answers only new ones. */
    private @Nullable Dialed awaitSlowLogin(BooleanSupplier stillMatters) throws InterruptedException {
        Wire wire = new Wire(address);
        CompletableFuture<Dialed> patient = new CompletableFuture<>();
        clock.execute(() -> {
            try {
                Dialed side = dial(link.target().host(), wire, new Patience(slow, slow, slow));
                if (!patient.complete(side)) {
                    side.close();
                }
            } catch (SQLException e) {
                patient.completeExceptionally(e);
            }
        });
        Dialed side = null;
        try {
            Deadline limit = Deadline.after(clock, slow);
            while (side == null && !answered && !refused && !wire.heard() && stillMatters.getAsBoolean()) {
                if (limit.passed()) {
                    gone = true;
                    break;
                }
                side = tryBriefly();
            }
            if (side == null && wire.heard()) {
                answered = true;
                return patient.exceptionally(failure -> null).join();
            }
            return side;
        } finally {
            if (side != null || !wire.heard()) {
                wire.sever();
                if (!patient.cancel(false) && !patient.isCompletedExceptionally()) {
                    patient.join().close();
                }
            }
        }
    }

    /** Whether another of the URL's hosts, or another address of the same name, is now the primary. */
    private boolean wasReplaced() {
        Backend old = link.backend();
        int own = link.target().host();
        for (int host = 0; link.mustStayWritable() && host < endpoint.hosts(); host++) {
            Wire wire = new Wire(null);
            if (host == own) {
                wire.avoid(address);
            }
            try (Dialed other = dial(host, wire, new Patience(brief, brief, brief))) {
                Backend now = other.backend();
                // Where several servers may take writes at once, a second one says nothing about a slow first.
                boolean onlyOne = !old.cluster().isEmpty() && old.cluster().equals(now.cluster());
                if (now.writable() && !now.server().equals(old.server()) && (onlyOne || refused)) {
                    return true;
                }
            } catch (SQLException e) {
                // That host has nothing to tell.
            }
        }
        return false;
    }

    /** It logs in as the link's own user, since a server shows few others what a backend is doing. */
    private Dialed dial(int host, Wire wire, Patience patience) throws SQLException {
        return endpoint.dialAside(link.target().login(), host, wire, patience);
    }
}
