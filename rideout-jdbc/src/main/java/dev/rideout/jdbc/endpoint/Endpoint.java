package dev.rideout.jdbc.endpoint;

import dev.rideout.CircuitState;
import dev.rideout.Clock;
import dev.rideout.Event;
import dev.rideout.Listener;
import dev.rideout.Policy;
import dev.rideout.jdbc.dialect.Backend;
import dev.rideout.jdbc.dialect.Dialect;
import dev.rideout.jdbc.sql.SqlProfile;
import dev.rideout.spi.Budget;
import dev.rideout.spi.Deadline;
import dev.rideout.spi.Gate;
import dev.rideout.spi.Permit;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** One database as this process sees it. All its connections share one circuit, one prober and one janitor. */
public final class Endpoint implements AutoCloseable {
    /** With no connection open for this long, nobody is left to probe for. */
    private static final Duration FORSAKEN = Duration.ofMinutes(1);

    private static final int CACHED_PROFILES = 2048;
    private static final int LONGEST_CACHED_SQL = 8192;

    private final String name;
    private final Options options;
    private final Clock clock;
    private final Dialect dialect;
    private final Connector connector;
    private final History history;
    private final Janitor janitor;
    private final Budget budget;
    private final Lobby lobby = new Lobby();
    private final Set<Listener> listeners = new CopyOnWriteArraySet<>();
    private final Map<String, SqlProfile> profiles = new ConcurrentHashMap<>();
    private final AtomicInteger users = new AtomicInteger();
    private volatile Gate gate;
    private volatile long lastUsedNanos;
    private volatile @Nullable Properties provenLogin;

    public Endpoint(RideoutUrl url, Options options, Clock clock) throws SQLException {
        this.name = url.name();
        this.options = options;
        this.clock = clock;
        // The driver is loaded first, so that its absence is reported before a dialect needs its classes.
        url.vendor().driver();
        this.dialect = url.vendor().dialect();
        dialect.check(url.vendorUrl(), url.login());
        this.budget = new Budget(options.policy().retryBudget().orElse(0), clock.nanoTime());
        this.gate = newGate();
        this.history = new History(reason -> alert(Event.Alert.Kind.DATA_LOST, "Check the data: " + reason + "."));
        this.janitor = new Janitor(this);
        this.connector = new Connector(this, url, dialect);
    }

    private Gate newGate() {
        // The lobby bounds the waiters, since only it knows which of them have a commit at stake.
        Gate.Builder builder = Gate.builder(name, options.policy().with(Map.of("max-waiting", "unlimited")))
                .clock(clock)
                .probe(this::probe);
        listeners.forEach(builder::listener);
        return builder.build();
    }

    private void probe() throws SQLException {
        if (users.get() == 0 && clock.nanoTime() - lastUsedNanos > FORSAKEN.toNanos()) {
            Gate forsaken = gate;
            gate = newGate();
            forsaken.close();
            return;
        }
        try {
            connector.open(Objects.requireNonNull(provenLogin)).close();
        } catch (Connector.Unreachable e) {
            throw e.failure();
        } catch (SQLException e) {
            // The server is back. Each caller will hear its objection for itself.
        }
    }

    /**
     * Opens the first physical connection of a logical one, without waiting.
     *
     * @return null during an outage, if this login has worked before
     */
    public @Nullable Link openUnlessAway(Properties login) throws SQLException {
        if (!login.equals(provenLogin)) {
            try {
                return open(login);
            } catch (Connector.Unreachable e) {
                throw e.failure();
            }
        }
        CompletableFuture<Permit> admission = gate.admit(Deadline.after(clock, policy().deadline()));
        if (admission.cancel(false) || admission.isCompletedExceptionally()) {
            return null;
        }
        return open(admission.join(), login);
    }

    /**
     * Makes one attempt to connect, and tells the circuit how it went.
     *
     * @return null if the server is away
     */
    public @Nullable Link open(Permit permit, Properties login) throws SQLException {
        try {
            Link link = open(login);
            permit.succeeded();
            return link;
        } catch (Connector.Unreachable e) {
            permit.unreachable(e.failure());
            return null;
        } finally {
            permit.release();
        }
    }

    private Link open(Properties login) throws SQLException {
        Link link = connector.open(login);
        provenLogin = login;
        janitor.reachable();
        return link;
    }

    /** Opens a connection for Rideout's own use, waiting out an outage as any caller would. */
    Link openAside(Deadline deadline) throws SQLException, InterruptedException {
        Link link = null;
        while (link == null) {
            link = open(gate.enter(deadline), Objects.requireNonNull(provenLogin));
        }
        return link;
    }

    /** Ends an abandoned backend if that can be done. The guard doesn't depend on it; it only frees locks sooner. */
    public void end(Link link, Backend abandoned) throws SQLException {
        if (abandoned.id().isEmpty()) {
            return;
        }
        try {
            dialect.end(link.connection(), abandoned);
        } catch (SQLException e) {
            if (link.lostBy(e)) {
                throw e;
            }
        }
    }

    /** The profile of SQL whose reading doesn't depend on the connection's settings. */
    public SqlProfile profile(String sql) {
        SqlProfile profile = profiles.get(sql);
        if (profile == null) {
            profile = dialect.grammar().profile(sql, false);
            if (profiles.size() >= CACHED_PROFILES) {
                profiles.clear();
            }
            if (sql.length() <= LONGEST_CACHED_SQL) {
                profiles.put(sql, profile);
            }
        }
        return profile;
    }

    public void connectionOpened() {
        users.incrementAndGet();
    }

    public void connectionClosed() {
        lastUsedNanos = clock.nanoTime();
        users.decrementAndGet();
    }

    /** Whether a caller who needs a new connection would have to wait for the server, or be turned away. */
    public boolean isAway() {
        CircuitState state = gate.state();
        return state != CircuitState.CLOSED && state != CircuitState.RAMPING;
    }

    /** Adds a listener, unless it is there already. */
    public void addListener(Listener listener) {
        if (listeners.add(listener)) {
            gate.addListener(listener);
        }
    }

    public void emit(Event event) {
        gate.emit(event);
    }

    void alert(Event.Alert.Kind kind, String message) {
        emit(new Event.Alert(name, clock.now(), kind, message));
    }

    /** Counts a call towards the retry budget. */
    public void earnRetry() {
        budget.earn(clock.nanoTime());
    }

    public boolean trySpendRetry() {
        return policy().retryBudget().isEmpty() || budget.trySpend(clock.nanoTime());
    }

    public String name() {
        return name;
    }

    public Options options() {
        return options;
    }

    public Policy policy() {
        return options.policy();
    }

    public Clock clock() {
        return clock;
    }

    public Dialect dialect() {
        return dialect;
    }

    public Gate gate() {
        return gate;
    }

    public History history() {
        return history;
    }

    public Janitor janitor() {
        return janitor;
    }

    public Lobby lobby() {
        return lobby;
    }

    /** Known once the server has been reached. */
    public Defaults defaults() {
        return Objects.requireNonNull(connector.defaults());
    }

    @Override
    public void close() {
        gate.close();
    }
}
