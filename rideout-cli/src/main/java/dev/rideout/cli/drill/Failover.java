package dev.rideout.cli.drill;

import dev.rideout.cli.command.UsageException;
import dev.rideout.spi.Settings;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.PostgresServer;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;

/** The drill's own primary is killed, and its synchronous standby promoted. Every lane's URL names both. */
final class Failover extends Outage {
    private final PrivateTarget target;
    private final PostgresServer standby;

    /** Starts the standby, so it must come before the lanes. */
    Failover(PrivateTarget target, Duration length) {
        super(length);
        this.target = target;
        standby = target.addStandby();
    }

    @Override
    public String description() {
        return "the primary is killed with SIGKILL, and its synchronous standby is promoted after "
                + Settings.text(length());
    }

    @Override
    Predicate<Lane> begin(List<Lane> lanes) {
        DatabaseServer primary = target.server().orElseThrow();
        primary.kill();
        boolean down = !primary.isRunning();
        return lane -> down;
    }

    @Override
    Moment end(List<Lane> lanes, Director director) {
        director.enter("promoting");
        try (Connection watcher = standby.connect()) {
            CompletableFuture<Void> promoted = CompletableFuture.runAsync(standby::promote);
            // The start of the first look that finds a primary, as for a restart.
            var looked = new AtomicReference<>(Moment.now(lanes));
            director.await(() -> {
                looked.set(Moment.now(lanes));
                return promoted.isCompletedExceptionally() || takesWrites(watcher);
            });
            promoted.join();
            target.followStandby();
            return Objects.requireNonNull(looked.get());
        } catch (SQLException e) {
            throw new UsageException("Cannot watch the standby", e);
        }
    }

    private static boolean takesWrites(Connection watcher) {
        try {
            return Dialect.count(watcher, "SELECT pg_is_in_recovery()::int") == 0;
        } catch (SQLException e) {
            throw new UsageException("Cannot watch the standby", e);
        }
    }
}
