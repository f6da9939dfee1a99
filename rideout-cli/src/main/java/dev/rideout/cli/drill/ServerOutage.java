package dev.rideout.cli.drill;

import dev.rideout.cli.command.UsageException;
import dev.rideout.spi.Settings;
import dev.rideout.testkit.DatabaseServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;

/** The drill's own server is shut down or killed, once for all lanes, and started again. */
final class ServerOutage extends Outage {
    private final DatabaseServer server;
    private final boolean crash;

    ServerOutage(DatabaseServer server, boolean crash, Duration length) {
        super(length);
        this.server = server;
        this.crash = crash;
    }

    @Override
    public String description() {
        return "the server is " + (crash ? "killed with SIGKILL" : "shut down") + ", and started again after "
                + Settings.text(length());
    }

    @Override
    Predicate<Lane> begin(List<Lane> lanes) {
        if (crash) {
            server.kill();
        } else {
            server.stop();
        }
        boolean down = !acceptsConnections();
        return lane -> down;
    }

    @Override
    Moment end(List<Lane> lanes, Director director) {
        director.enter("starting");
        CompletableFuture<Void> started = CompletableFuture.runAsync(server::start);
        // The start of the login that succeeds, not its end, so that no time to resume is understated.
        var tried = new AtomicReference<>(Moment.now(lanes));
        boolean back = director.await(() -> {
            tried.set(Moment.now(lanes));
            return started.isCompletedExceptionally() || acceptsConnections();
        });
        started.join();
        if (!back) {
            throw new UsageException("The private server did not come back.");
        }
        return Objects.requireNonNull(tried.get());
    }

    private boolean acceptsConnections() {
        // The port is tried first because H2's driver sleeps and retries when it is refused.
        try (var port = new Socket(InetAddress.getAllByName(DatabaseServer.HOST)[0], server.port());
                Connection login = server.connect()) {
            return true;
        } catch (IOException | SQLException e) {
            return false;
        }
    }
}
