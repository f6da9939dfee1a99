package dev.rideout.jdbc.endpoint;

import dev.rideout.jdbc.dialect.Backend;
import dev.rideout.jdbc.dialect.Route;
import dev.rideout.jdbc.dialect.Storage;
import dev.rideout.jdbc.wire.Wire;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Properties;
import org.jspecify.annotations.Nullable;

/** Opens physical connections: finds a host in the right role, looks for the guard, and checks the history. */
final class Connector {
    /** A server may take this many times as long as it did last time to let a connection in. */
    private static final int SLACK = 3;

    private final Endpoint endpoint;
    private final Dialer dialer;
    private final boolean installs;

    /** In the order to try them: the one that worked last comes first. */
    private volatile List<String> urls;

    private volatile Route.Wanted wanted;
    private volatile @Nullable Duration lastConnect;
    private volatile @Nullable Long surveyedNanos;

    Connector(Endpoint endpoint, Dialer dialer, Route route, boolean installs) {
        this.endpoint = endpoint;
        this.dialer = dialer;
        this.installs = installs;
        this.urls = route.urls();
        Route.Wanted chosen = endpoint.options().role();
        this.wanted = chosen == Route.Wanted.AUTO ? route.wants() : chosen;
    }

    /** Opens a connection in autocommit, with no state restored. */
    Link open(Properties login) throws SQLException {
        Dialer.Unreachable failure = null;
        for (String url : urls) {
            try {
                Link link = dial(url, login);
                move(url, true);
                endpoint.watchdog().watch(link);
                if (wanted == Route.Wanted.PRIMARY) {
                    endpoint.watchdog().followPrimary(link);
                }
                return link;
            } catch (Dialer.Unreachable e) {
                failure = e;
            }
        }
        throw Objects.requireNonNull(failure);
    }

    /** One reset in the middle of a login is no outage, and shouldn't put every caller behind the prober and the ramp. */
    private Link dial(String url, Properties login) throws SQLException {
        for (boolean first = true; ; first = false) {
            Wire wire = new Wire(null);
            long start = System.nanoTime();
            try {
                Link link = dialer.dial(url, login, wire, patience(), this::admit);
                lastConnect = Duration.ofNanos(System.nanoTime() - start);
                return link;
            } catch (Dialer.Unreachable e) {
                if (!first || endpoint.isAway() || !Dialer.wasCut(e, wire)) {
                    throw e;
                }
            }
        }
    }

    /** Makes the next attempt start with the other hosts, since this one may cost a long wait. */
    void avoid(String url) {
        move(url, false);
    }

    private void move(String url, boolean toFront) {
        List<String> order = new ArrayList<>(urls);
        Collections.rotate(order, -order.indexOf(url) - (toFront ? 0 : 1));
        urls = List.copyOf(order);
    }

    /** Until one connect has shown what is normal here, nothing short of the deadline is taken for a black hole. */
    private Duration patience() {
        Duration last = lastConnect;
        Duration stall = endpoint.options().stallAfter();
        Duration deadline = endpoint.policy().deadline();
        if (last == null && (urls.size() > 1 || !installs)) {
            return stall.multipliedBy(SLACK);
        }
        Duration usual = last == null ? deadline : Collections.min(List.of(last.multipliedBy(SLACK), deadline));
        return Collections.max(List.of(usual, stall));
    }

    private Link admit(Dialed dialed) throws SQLException {
        Backend backend = dialed.backend();
        if (wanted == Route.Wanted.AUTO) {
            wanted = backend.writable() ? Route.Wanted.PRIMARY : Route.Wanted.ANY;
        }
        if (wanted == Route.Wanted.PRIMARY && !backend.writable()) {
            endpoint.watchdog().demote(backend);
            throw new Dialer.Unreachable(new SQLTransientConnectionException(
                    "No server of " + endpoint.name() + " takes writes. To connect to a read-only one, set "
                            + "rideout.role=any.",
                    "08001"));
        }
        Link link =
                new Link(dialed, endpoint.dialect(), endpoint.guards().find(dialed), wanted == Route.Wanted.PRIMARY);
        endpoint.history().admit(link);
        survey(dialed);
        return link;
    }

    /** The time is noted first, so that a catalog too slow to answer costs one attempt and not all. */
    private void survey(Dialed dialed) throws SQLException {
        Storage storage = endpoint.dialect().storage();
        long now = endpoint.clock().nanoTime();
        Long last = surveyedNanos;
        // Every caller waits for the prober, so it leaves a mere refresh to the next connection.
        boolean due = last == null || (now - last >= Janitor.SWEEP_INTERVAL.toNanos() && !endpoint.isAway());
        if (storage != null && due) {
            surveyedNanos = now;
            storage.survey(dialed.connection());
        }
    }
}
