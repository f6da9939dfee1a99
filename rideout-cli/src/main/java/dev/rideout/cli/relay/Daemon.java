package dev.rideout.cli.relay;

import dev.rideout.Policy;
import dev.rideout.cli.monitor.Monitor;
import dev.rideout.cli.relay.Supervisor.Task;
import dev.rideout.outbox.Outbox;
import dev.rideout.outbox.Relay;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** Runs a relay until it is asked to stop. */
final class Daemon {
    /** An attempt to connect holds no work, so a stop doesn't wait it out. */
    private static final Duration WHILE_STARTING = Duration.ofSeconds(1);

    private final RelayFile file;
    private final Supervisor supervisor;
    private final Log log;
    private volatile boolean running;

    Daemon(RelayFile file, Supervisor supervisor, Log log) {
        this.file = file;
        this.supervisor = supervisor;
        this.log = log;
    }

    int run() {
        Optional<Monitor> monitor = file.monitor().map(entry -> Monitor.start(entry, log::holdInfo, log::holdWarning));
        try {
            return run(monitor);
        } finally {
            monitor.ifPresent(Monitor::close);
        }
    }

    private int run(Optional<Monitor> monitor) {
        var opener = new Opener(
                file, supervisor, log, monitor.map(Monitor::listeners).orElse(List.of()));
        Task<?> task = Task.start(
                "relay", () -> opener.run(Policy.defaults(), Supervisor.FOR_EVER, outbox -> relay(outbox, monitor)));
        supervisor.await(Supervisor.FOR_EVER, task.result());
        if (!supervisor.isStopping()) {
            // Only a failure ends the work unasked.
            task.get();
        }
        boolean closed = supervisor.finish(task.result(), WHILE_STARTING)
                || !running
                || supervisor.finish(task.result(), opener.timeToClose());
        if (closed) {
            log.info("The relay has stopped.");
        } else {
            log.warn("The relay did not close in time. What was under way will be sent again.");
        }
        return 0;
    }

    private boolean relay(Outbox outbox, Optional<Monitor> monitor) throws SQLException {
        if (supervisor.isStopping()) {
            return false;
        }
        Relay.Builder builder = file.builder(outbox);
        file.destinations().forEach(entry -> builder.add(entry.subscription()));
        monitor.ifPresent(present -> present.listeners().forEach(builder::listener));
        try (Relay relay = builder.start()) {
            running = true;
            monitor.ifPresent(present -> present.watch(outbox.schema(), outbox, relay));
            log.info("The relay is running, from schema " + outbox.schema() + " to " + file.summary() + ".");
            return supervisor.awaitStop(Supervisor.FOR_EVER);
        }
    }
}
