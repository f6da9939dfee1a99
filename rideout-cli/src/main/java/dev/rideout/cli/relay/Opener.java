package dev.rideout.cli.relay;

import dev.rideout.Backoff;
import dev.rideout.Listener;
import dev.rideout.Policy;
import dev.rideout.jdbc.Database;
import dev.rideout.outbox.Outbox;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;

/** Opens the file's outbox for some work, and tries again while the database is down. */
record Opener(RelayFile file, Supervisor supervisor, Log log, List<Listener> listeners) {
    private static final Backoff BACKOFF =
            Policy.of(Map.of("reconnect.max-delay", "1s")).reconnect();
    private static final Duration BETWEEN_LINES = Duration.ofMinutes(10);

    /** Work that has started nothing if it throws an {@link SQLException}. */
    interface Work<T> {
        T run(Outbox outbox) throws SQLException, InterruptedException;
    }

    /** Returns nothing if a stop came first, or the database stayed down for longer than the patience. */
    <T> Optional<T> run(Policy policy, Duration patience, Work<T> work) throws InterruptedException {
        DatabaseEntry entry = file.database();
        // One for each destination's clerk, one for the router, and one to spare while another is replaced.
        // A source's heartbeat takes another. The meters borrow the spare one.
        int poolSize = file.destinations().size() + (file.source().isPresent() ? 3 : 2);
        Policy journaled = file.journal()
                .map(path -> policy.with(Map.of("journal", path.toString())))
                .orElse(policy);
        List<Listener> all =
                Stream.concat(listeners.stream(), file.alerts().stream()).toList();
        long start = System.nanoTime();
        Duration nextLine = Duration.ZERO;
        for (int attempt = 1; ; attempt = Math.min(attempt + 1, 1000)) {
            try (Database database = entry.open(journaled, poolSize, all)) {
                return Optional.of(work.run(entry.outbox(database)));
            } catch (SQLException e) {
                if (!entry.mayPass(e)) {
                    throw entry.refusal(e);
                }
                Duration waited = Duration.ofNanos(System.nanoTime() - start);
                if (waited.compareTo(nextLine) >= 0) {
                    log.warn("Waiting for the database: " + entry.describe(e));
                    nextLine = waited.plus(BETWEEN_LINES);
                }
                if (waited.compareTo(patience) >= 0
                        || supervisor.awaitStop(BACKOFF.next(attempt, Duration.ZERO, ThreadLocalRandom.current()))) {
                    return Optional.empty();
                }
            }
        }
    }

    /** The longest that a relay and its pool take to close: after the attempts, each destination has its turn. */
    Duration timeToClose() {
        return file.stopTimeout().plusSeconds(10 + 5L * file.destinations().size());
    }
}
