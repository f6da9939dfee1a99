package dev.rideout.cli.relay;

import dev.rideout.Event;
import dev.rideout.Policy;
import dev.rideout.cli.relay.Supervisor.Task;
import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Destination;
import dev.rideout.outbox.Outbox;
import dev.rideout.outbox.Outcome;
import dev.rideout.outbox.Relay;
import dev.rideout.outbox.Status;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/** {@code --once}. The relay gives up on work that stands still, and each step around it has a time limit. */
final class SingleRun {
    private static final Duration PATIENCE = Duration.ofSeconds(10);

    /** For a database that is up and doesn't answer, as when someone has locked a table. */
    private static final Duration LONGEST_STEP = Duration.ofSeconds(60);

    private final RelayFile file;
    private final Supervisor supervisor;
    private final Log log;
    private final CompletableFuture<Boolean> started = new CompletableFuture<>();
    private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
    private volatile boolean parked;

    private record Report(boolean fine, String text) {}

    SingleRun(RelayFile file, Supervisor supervisor, Log log) {
        this.file = file;
        this.supervisor = supervisor;
        this.log = log;
    }

    int run() {
        var opener = new Opener(file, supervisor, log, List.of());
        Policy policy = Policy.builder().deadline(PATIENCE).build();
        Task<Optional<Report>> task = Task.start("relay", () -> opener.run(policy, PATIENCE, this::deliver));
        supervisor.await(LONGEST_STEP, task.result(), started);
        if (started.isDone()) {
            supervisor.await(Supervisor.FOR_EVER, task.result(), ended);
            supervisor.await(LONGEST_STEP, task.result());
        }
        Report report;
        if (supervisor.isStopping()) {
            task.thread().interrupt();
            supervisor.finish(task.result(), started.isDone() ? opener.timeToClose() : Duration.ZERO);
            report = new Report(false, "The run was stopped. What it had not delivered is left in the outbox.");
        } else if (task.result().isDone()) {
            report = task.get().orElse(new Report(false, "The database stayed down. All messages are left in it."));
        } else {
            report = new Report(false, "The database did not answer in time. What was not delivered is left in it.");
        }
        if (report.fine()) {
            log.info(report.text());
        } else {
            log.error(report.text());
        }
        return report.fine() ? 0 : 1;
    }

    private Report deliver(Outbox outbox) throws SQLException, InterruptedException {
        long deadBefore = ours(outbox.status()).stream()
                .mapToLong(Status.Backlog::deadLetters)
                .sum();
        Relay.Builder builder = file.builder(outbox).listener(event -> {
            if (event instanceof Event.Parked) {
                parked = true;
            }
        });
        file.destinations()
                .forEach(entry -> builder.add(entry.subscriber().apply(new Watched(entry.destination(), started))));
        boolean drained = builder.runOnce();
        ended.complete(true);
        try {
            return report(drained, deadBefore, outbox.status());
        } catch (SQLException e) {
            return new Report(
                    false,
                    "The database went away. What was not delivered is left in it: "
                            + file.database().describe(e));
        }
    }

    private Report report(boolean drained, long deadBefore, Status status) {
        List<String> left = new ArrayList<>();
        long dead = 0;
        for (Status.Backlog backlog : ours(status)) {
            dead += backlog.deadLetters();
            // After a drained run, messages that wait behind no dead letter have come since.
            if (backlog.deadLetters() > 0 || (!drained && backlog.messages() > 0)) {
                left.add(backlog.destination() + " has " + backlog.messages() + " waiting and " + backlog.deadLetters()
                        + " dead");
            }
        }
        long unwanted =
                status.unwanted().stream().mapToLong(Status.Unwanted::messages).sum();
        if (unwanted > 0) {
            left.add("no destination wants " + unwanted);
        }
        String rest =
                left.isEmpty() ? "" : " Messages left: " + String.join("; ", left) + ". See: rideout outbox status";
        if (!drained) {
            return new Report(false, "Delivery stood still, and the run gave up." + rest);
        }
        // Events arrive a little late, and the count misses a dead letter if someone discards another meanwhile.
        if (parked || dead > deadBefore) {
            return new Report(false, "The run made dead letters." + rest);
        }
        return new Report(true, (left.isEmpty() ? "All was delivered." : "All that can be was delivered.") + rest);
    }

    private List<Status.Backlog> ours(Status status) {
        List<String> names =
                file.destinations().stream().map(DestinationEntry::name).toList();
        return status.destinations().stream()
                .filter(backlog -> names.contains(backlog.destination()))
                .toList();
    }

    /** Tells when the relay is past registering, where it could wait for a lock without end. */
    private record Watched(Destination destination, CompletableFuture<Boolean> started) implements Destination {
        @Override
        public void start(String name, Policy policy) {
            destination.start(name, policy);
            started.complete(true);
        }

        @Override
        public CompletionStage<Outcome> send(Delivery delivery) {
            return destination.send(delivery);
        }

        @Override
        public void probe() throws Exception {
            destination.probe();
        }

        @Override
        public int concurrency() {
            return destination.concurrency();
        }

        @Override
        public void close() {
            destination.close();
        }
    }
}
