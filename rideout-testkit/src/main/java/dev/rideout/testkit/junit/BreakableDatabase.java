package dev.rideout.testkit.junit;

import dev.rideout.testkit.Address;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.Fault;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.RequestMatcher;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * A database behind a {@link FaultProxy}, for a test to break. After each test it is mended, and the test fails if a
 * fault that it asked for here struck nothing. Tests that share one must not run in parallel.
 *
 * <pre>
 * &#64;RegisterExtension
 * static final BreakableDatabase database = BreakableDatabase.launching(PostgresServer::launch);
 * </pre>
 */
@SuppressWarnings("exports") // A transitive requirement would force JUnit on every module that uses the testkit.
public final class BreakableDatabase implements BeforeAllCallback, AfterEachCallback, AfterAllCallback {
    private record Running(@Nullable DatabaseServer server, Address address, FaultProxy proxy) {}

    private record Expected(String complaint, BooleanSupplier struck) {}

    /** Completing {@code due} ends the outage, and {@code over} completes once the database is back. */
    private record Outage(CompletableFuture<Void> due, CompletableFuture<Void> over) {}

    private final Supplier<Running> starter;
    private final List<Expected> expected = new CopyOnWriteArrayList<>();
    private volatile @Nullable Outage outage;
    private @Nullable Running running;
    /** JUnit calls back for each nested class too, and not at all for an extension in an instance's field. */
    private int openClasses;

    private BreakableDatabase(Supplier<Running> starter) {
        this.starter = starter;
    }

    /** A private server, launched at first use and removed after the test class. */
    public static BreakableDatabase launching(Supplier<? extends DatabaseServer> launcher) {
        return new BreakableDatabase(() -> {
            DatabaseServer server = launcher.get();
            return start(server, server.url());
        });
    }

    /** A server of your own, such as a container's. Its URL is asked for at first use. Only the proxy is ever broken. */
    public static BreakableDatabase at(Supplier<String> jdbcUrl) {
        return new BreakableDatabase(() -> start(null, jdbcUrl.get().replaceFirst("^jdbc:rideout:", "jdbc:")));
    }

    private static Running start(@Nullable DatabaseServer server, String url) {
        Address address = Address.of(url)
                .orElseThrow(() -> new IllegalArgumentException("A proxy stands before one TCP server, so the URL must"
                        + " read jdbc:postgresql://HOST:PORT/DATABASE, or the same with mariadb, mysql or h2:tcp"));
        return new Running(server, address, FaultProxy.start(address.host(), address.port(), address.protocol()));
    }

    /** The {@code jdbc:rideout:} URL through the proxy. */
    public String url() {
        return vendorUrl().replaceFirst("jdbc:", "jdbc:rideout:");
    }

    /** The vendor's URL through the proxy: for the Spring Boot starter, or to see what a plain driver would do. */
    public String vendorUrl() {
        return running().address().urlThrough(proxy().port());
    }

    /** The proxy, for faults beyond those here. Assert yourself that they fired. */
    public FaultProxy proxy() {
        return running().proxy();
    }

    /** The private server: its accounts, and connections past the proxy for an audit. */
    public DatabaseServer server() {
        DatabaseServer server = running().server();
        if (server == null) {
            throw new IllegalStateException("This needs a private server, from BreakableDatabase.launching");
        }
        return server;
    }

    /** The next transaction that runs SQL containing this text commits, and its client gets a reset for an answer. */
    public void loseCommitReply(String sql) {
        Fault fault = proxy().dropReply(RequestMatcher.commitOf(sql), 1);
        expected.add(new Expected(
                "no transaction that ran '" + sql + "' was seen to commit. Through TLS the proxy sees no SQL",
                () -> fault.fired() > 0));
    }

    /** Resets every connection. New ones work. */
    public void resetConnections() {
        int reset = proxy().resetAll();
        expected.add(new Expected("there was no connection to reset", () -> reset > 0));
    }

    /** Resets every connection and refuses new ones for so long. It returns as the outage begins. */
    public void cutOff(Duration length) {
        FaultProxy proxy = proxy();
        begin(length, proxy::refuse, proxy::admit);
    }

    /** Kills the private server with SIGKILL, and starts it again after so long. It returns once the server is dead. */
    public void crash(Duration length) {
        DatabaseServer server = server();
        begin(length, server::kill, server::start);
    }

    private void begin(Duration length, Runnable breaking, Runnable mending) {
        endOutage();
        FaultProxy proxy = proxy();
        int connected = proxy.connections();
        int attempts = proxy.accepted();
        breaking.run();
        proxy.resetAll();
        expected.add(new Expected(
                "nothing used the database's URL in or after the outage",
                () -> connected > 0 || proxy.accepted() > attempts));
        CompletableFuture<Void> due =
                new CompletableFuture<Void>().completeOnTimeout(null, length.toNanos(), TimeUnit.NANOSECONDS);
        outage = new Outage(due, due.thenRunAsync(mending, work -> new Thread(work, "rideout-mend").start()));
    }

    /** Ends an outage now, if one is under way, and returns when the database is back. */
    public void endOutage() {
        Outage current = outage;
        outage = null;
        if (current != null) {
            current.due().complete(null);
            current.over().join();
        }
    }

    @Override
    public void beforeAll(ExtensionContext context) {
        openClasses++;
    }

    @Override
    public void afterEach(ExtensionContext context) {
        List<String> missed = expected.stream()
                .filter(fault -> !fault.struck().getAsBoolean())
                .map(Expected::complaint)
                .toList();
        expected.clear();
        if (openClasses == 0) {
            close();
        } else {
            mend();
        }
        if (!missed.isEmpty() && context.getExecutionException().isEmpty()) {
            throw new AssertionError("The test passed, but a fault struck nothing: " + String.join("; ", missed));
        }
    }

    @Override
    public void afterAll(ExtensionContext context) {
        if (--openClasses == 0) {
            close();
        }
    }

    private synchronized Running running() {
        running = Objects.requireNonNullElseGet(running, starter);
        return running;
    }

    private synchronized void mend() {
        endOutage();
        if (running != null) {
            running.proxy().heal();
            DatabaseServer server = running.server();
            if (server != null && !server.isRunning()) {
                server.start();
            }
        }
    }

    private synchronized void close() {
        Running ended = running;
        running = null;
        if (ended != null) {
            try (DatabaseServer server = ended.server();
                    FaultProxy proxy = ended.proxy()) {
                endOutage();
            }
        }
    }
}
