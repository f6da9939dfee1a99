package dev.rideout.jdbc.endpoint;

import dev.rideout.Clock;
import dev.rideout.jdbc.dialect.Servers;
import dev.rideout.spi.Causes;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Every login to an endpoint goes through here, so that all use their user's newest, and none repeats a refused one. */
public final class Logins {
    /** Past this, the user least lately seen is forgotten, and its connections go back to their own logins. */
    private static final int MAX_USERS = 1024;

    private static final Logger LOG = LoggerFactory.getLogger(Logins.class);

    private final String name;
    private final Servers servers;
    private final Clock clock;
    private final Duration waitForFirst;
    private final Map<String, UserLogins> users = new LinkedHashMap<>(16, 0.75f, true);
    private final Map<UserLogins, CompletableFuture<Boolean>> firstAttempts = new ConcurrentHashMap<>();
    private final AtomicBoolean supplierFails = new AtomicBoolean();
    private volatile @Nullable Callable<@Nullable Login> supplier;
    private volatile @Nullable Login lastSupplied;
    private volatile @Nullable Identity latest;

    /** Who wants to log in. */
    public enum Purpose {
        /** The application is waiting for it. */
        CALLER,
        /** Nobody is waiting, so a login that was refused is never tried again. */
        BACKGROUND
    }

    interface Attempt<T> {
        T with(Login login) throws SQLException;
    }

    Logins(String name, Servers servers, Clock clock, Duration waitForFirst) {
        this.name = name;
        this.servers = servers;
        this.clock = clock;
        this.waitForFirst = waitForFirst;
    }

    /** Sets what is asked before each login. It gives null when it has nothing to say. */
    public void supplyFrom(Callable<@Nullable Login> source) {
        supplier = source;
    }

    /** The login for a new connection of the supplier's. */
    Login supplied(Purpose purpose) throws SQLException {
        Login login = Objects.requireNonNull(askSupplier());
        UserLogins user = user(login);
        user.supplied(login);
        return user.next(login, purpose);
    }

    /** Whom Rideout's own connections log in as: whoever did so last. Known once the server has been reached. */
    Identity latest() {
        return Objects.requireNonNull(latest);
    }

    /** Takes a login that works on a primary as the newest for its replica. */
    Identity adopt(Login login) {
        user(login).supplied(login);
        Identity identity = new Identity(login, false);
        latest = identity;
        return identity;
    }

    boolean isAccepted(Login login) {
        return user(login).isAccepted(login);
    }

    boolean isRefused(Login login) {
        return user(login).isRefused();
    }

    synchronized void forgetRefusals() {
        users.values().forEach(UserLogins::forgetRefusal);
    }

    /** Logs in with just what the application has given, so that nobody gets in on another's password. */
    <T> T logInAsGiven(Identity identity, Attempt<T> attempt) throws SQLException {
        Login login = identity.login();
        UserLogins user = user(login);
        try {
            T result = attempt.with(login);
            user.accepted(login);
            latest = identity;
            return result;
        } catch (Dialer.Unreachable e) {
            user.unchecked(login);
            throw e;
        } catch (SQLException e) {
            if (servers.refusesLogin(e)) {
                user.refused(login, e);
            }
            throw e;
        }
    }

    /** The newest login for a connection that was let in before, without trying it. */
    Login newest(Identity identity) throws SQLException {
        Login own = follow(identity);
        return user(own).next(own, Purpose.CALLER);
    }

    /** Logs in again for a connection that was let in before, or on its behalf. */
    <T> T logInWithNewest(Identity identity, Purpose purpose, Attempt<T> attempt) throws SQLException {
        Login own = follow(identity);
        UserLogins user = user(own);
        CompletableFuture<Boolean> ended = new CompletableFuture<>();
        CompletableFuture<Boolean> first = purpose == Purpose.CALLER ? firstAttempts.putIfAbsent(user, ended) : null;
        if (first != null) {
            // A whole pool reconnects at once after a reset, and as many refusals would lock the account.
            first.copy()
                    .completeOnTimeout(true, waitForFirst.toNanos(), TimeUnit.NANOSECONDS)
                    .join();
        }
        try {
            while (true) {
                Login login = user.next(own, purpose);
                try {
                    T result = attempt.with(login);
                    user.accepted(login);
                    return result;
                } catch (SQLException e) {
                    if (!servers.refusesLogin(e) || !user.refused(login, e)) {
                        throw e;
                    }
                }
            }
        } finally {
            firstAttempts.remove(user, ended);
            ended.complete(true);
        }
    }

    /**
     * Tries a login that one host has just taken on another. No caller hears of a refusal there, so that host has a count
     * of refusals of its own, and is asked again only as often as a caller would ask.
     */
    <T> T logInToOtherHost(int host, Login login, Attempt<T> attempt) throws SQLException {
        UserLogins there = user(login.user() + '\0' + host);
        there.supplied(login);
        there.next(login, Purpose.CALLER);
        try {
            T result = attempt.with(login);
            there.forgetRefusal();
            return result;
        } catch (SQLException e) {
            if (servers.refusesLogin(e)) {
                there.refused(login, e);
            }
            throw e;
        }
    }

    /** Takes in what the supplier has now, and returns a login of the user that the identity stands for. */
    private Login follow(Identity identity) {
        Login login;
        try {
            login = askSupplier();
        } catch (SQLException e) {
            return identity.login();
        }
        if (login == null
                || !(identity.followsSupplier()
                        || login.user().equals(identity.login().user()))) {
            return identity.login();
        }
        user(login).supplied(login);
        return login;
    }

    private @Nullable Login askSupplier() throws SQLException {
        Callable<@Nullable Login> source = supplier;
        try {
            Login login = source == null ? null : source.call();
            lastSupplied = login;
            supplierFails.set(false);
            return login;
        } catch (Exception e) {
            if (e instanceof InterruptedException) {
                Thread.currentThread().interrupt();
            }
            String problem = "The supplier of credentials for " + name + " failed with " + Causes.describe(e) + ".";
            Login last = lastSupplied;
            if (last == null) {
                throw new SQLTransientConnectionException(problem + " No login was tried.", "08001", e);
            }
            if (supplierFails.compareAndSet(false, true)) {
                LOG.warn("{} The last that it gave are used until it works again.", problem);
            }
            return last;
        }
    }

    private UserLogins user(Login login) {
        return user(login.user());
    }

    private synchronized UserLogins user(String key) {
        UserLogins user = users.computeIfAbsent(key, unused -> new UserLogins(clock));
        if (users.size() > MAX_USERS) {
            users.remove(users.keySet().iterator().next());
        }
        return user;
    }
}
