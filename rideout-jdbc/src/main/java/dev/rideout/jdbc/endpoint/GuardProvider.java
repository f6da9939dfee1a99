package dev.rideout.jdbc.endpoint;

import dev.rideout.Event;
import dev.rideout.jdbc.dialect.Backend;
import dev.rideout.jdbc.dialect.Fault;
import dev.rideout.jdbc.dialect.Guard;
import dev.rideout.spi.Causes;
import dev.rideout.spi.Deadline;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.SQLNonTransientException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Brings the guard to connections that were opened while the database was empty. It is installed over a side connection,
 * since DDL would commit the application's transaction.
 */
public final class GuardProvider {
    /** A write nearly always means that tables exist. After this many that didn't, looking is slowed down. */
    private static final int FREE_LOOKS = 3;

    private static final Duration THEN_EVERY = Duration.ofSeconds(5);

    private final Endpoint endpoint;
    private final Dialer dialer;
    private final Guard guard;
    private final boolean installs;
    private final AtomicBoolean warnedUnguarded = new AtomicBoolean();
    private final ReentrantLock lock = new ReentrantLock();
    private @Nullable Link latest;
    private int looksInVain;
    private long lookedNanos;

    GuardProvider(Endpoint endpoint, Dialer dialer, boolean installs) {
        this.endpoint = endpoint;
        this.dialer = dialer;
        this.installs = installs;
        this.guard = endpoint.dialect().guard(endpoint.options().guardSchema());
    }

    LinkGuard find(Dialed dialed) throws SQLException {
        AtomicBoolean deferred = new AtomicBoolean();
        LinkGuard.Found found = guarded(dialed, deferred);
        return new LinkGuard(dialed, found, deferred.get());
    }

    private LinkGuard.@Nullable Found guarded(Dialed dialed, AtomicBoolean deferred) throws SQLException {
        Backend backend = dialed.backend();
        Connection connection = dialed.connection();
        if (backend.role() == Backend.Role.EMBEDDED) {
            return null;
        }
        Guard.Installation found;
        try {
            found = find(connection);
            if (found == null && installs && backend.role() == Backend.Role.ORDINARY) {
                guard.install(connection);
                found = guard.find(connection);
                deferred.set(found == null);
            }
        } catch (SQLException e) {
            if (e instanceof Dialer.Unreachable
                    || e instanceof SQLFeatureNotSupportedException
                    || dialer.lost(connection, dialed.wire(), e)) {
                throw e;
            }
            if (backend.writable() && installs) {
                unguarded(e);
            }
            return null;
        }
        if (found == null) {
            return null;
        }
        endpoint.janitor().lastSwept(Duration.ofMillis(backend.clockMillis() - found.sweptMillis()));
        return new LinkGuard.Found(guard, found.id(), backend.writable() && installs ? counterEpoch(dialed) : "");
    }

    /** A guard that is merely locked mustn't pass for none, which would make this a different database. */
    private Guard.@Nullable Installation find(Connection connection) throws SQLException {
        try {
            return guard.find(connection);
        } catch (SQLException e) {
            Fault fault = endpoint.dialect().classify(e);
            boolean passing = fault == Fault.CONFLICT || fault == Fault.CANCELLED;
            throw passing && endpoint.history().knowsDatabase() ? new Dialer.Unreachable(e) : e;
        }
    }

    private String counterEpoch(Dialed dialed) throws SQLException {
        try {
            return guard.counterEpoch(dialed.connection(), dialed.backend());
        } catch (SQLException e) {
            if (dialer.lost(dialed.connection(), dialed.wire(), e)) {
                throw e;
            }
            return "";
        }
    }

    private void unguarded(SQLException cause) throws SQLException {
        String problem = "The commit guard isn't installed in " + endpoint.name() + ", and this user can't install it ("
                + Causes.describe(cause) + "). ";
        if (endpoint.options().guardRequired()) {
            throw new SQLNonTransientException(
                    problem + "rideout.guard=required forbids running without it. Have an administrator run the SQL "
                            + "that \"rideout schema\" prints.",
                    "42501",
                    cause);
        }
        if (warnedUnguarded.compareAndSet(false, true)) {
            endpoint.alert(
                    Event.Alert.Kind.UNGUARDED,
                    problem + "Until an administrator runs this SQL, a commit whose reply is lost fails with SQLState "
                            + "08007:\n" + guard.script());
        }
    }

    public void provide(Link link) throws SQLException {
        lock.lock();
        try {
            // What was found before the link was opened has since been dropped.
            if (latest != null
                    && latest.dialed().handshakeNanos() - link.dialed().handshakeNanos() > 0) {
                learn(link, latest);
            }
            if (link.guard().isAwaited() && isDue()) {
                look(link);
            }
        } finally {
            lock.unlock();
        }
        if (link.guard().tables() == null && endpoint.options().guardRequired()) {
            throw new SQLNonTransientException(
                    "The commit guard isn't installed in " + endpoint.name() + ", and rideout.guard=required forbids "
                            + "writing without it. Have an administrator run the SQL that \"rideout schema\" prints.",
                    "42501");
        }
    }

    private static void learn(Link link, Link newer) {
        if (newer.era() == link.era()
                && newer.backend().server().equals(link.backend().server())) {
            link.guard().learn(newer.guard());
        }
    }

    private boolean isDue() {
        return !endpoint.isAway()
                && (looksInVain < FREE_LOOKS || endpoint.clock().nanoTime() - lookedNanos >= THEN_EVERY.toNanos());
    }

    private void look(Link link) {
        try (Link side = endpoint.openAside(
                Deadline.after(endpoint.clock(), endpoint.options().stallAfter()))) {
            latest = side;
            learn(link, side);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (SQLException | dev.rideout.RejectedException e) {
            // This write goes unguarded, and a later one looks again.
        }
        looksInVain = link.guard().isAwaited() ? looksInVain + 1 : 0;
        lookedNanos = endpoint.clock().nanoTime();
    }
}
