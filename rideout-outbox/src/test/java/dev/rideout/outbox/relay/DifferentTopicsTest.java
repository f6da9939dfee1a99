package dev.rideout.outbox.relay;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Event;
import dev.rideout.Policy;
import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Outcome;
import dev.rideout.outbox.store.Claim;
import dev.rideout.outbox.store.Queue;
import dev.rideout.outbox.store.Registry;
import dev.rideout.outbox.store.Row;
import dev.rideout.spi.Gate;
import dev.rideout.testkit.clock.VirtualClock;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Relays of one destination that were given different topics, as during a deploy, on the virtual clock. */
class DifferentTopicsTest implements SimulatedTable.Audit {
    private static final Duration LEASE = Duration.ofSeconds(2);
    private static final Duration TICK = Duration.ofMillis(50);
    private static final int KEYS = 16;

    private final VirtualClock clock = new VirtualClock();
    private final SimulatedTable table = new SimulatedTable(clock, LEASE, this);
    private final List<QueueKeeper> keepers = new ArrayList<>();
    private final List<Event.Alert.Kind> alerts = new ArrayList<>();
    private final Map<String, List<Long>> arrivals = new HashMap<>();
    private Duration sendTime = Duration.ofMillis(1);
    private int waiting;

    @Test
    void aTopicThatAnotherRelayKeepsDeliveringIsNeverSetAside() throws SQLException {
        startRelay("old");
        startRelay("old", "new");

        for (int i = 0; i < 180; i++) {
            addToEachKey("new", "old");
            run(Duration.ofSeconds(1));
        }
        run(Duration.ofSeconds(30));

        assertAllArrivedInOrder();
    }

    @Test
    void norIsOneWhoseBacklogTakesTheOtherRelayMinutes() throws SQLException {
        sendTime = Duration.ofSeconds(1);
        for (int i = 0; i < 60; i++) {
            addToEachKey("new", "old");
        }
        startRelay("old");
        startRelay("old", "new");

        run(Duration.ofMinutes(12));

        assertAllArrivedInOrder();
    }

    @Test
    void aTopicThatWasSetAsideIsLeftToARelayThatComesLater() throws SQLException {
        startRelay("old");
        addToEachKey("new", "old");
        run(Duration.ofMinutes(1));
        assertThat(alerts).containsExactly(Event.Alert.Kind.TOPIC_SET_ASIDE);
        assertThat(waiting).isEqualTo(KEYS);

        startRelay("old", "new");
        run(Duration.ofSeconds(30));

        assertThat(waiting).isZero();
    }

    @Test
    void aTopicThatNeitherRelayTakesIsSetAsideWithinAMinute() throws SQLException {
        startRelay("old");
        startRelay("old");
        addToEachKey("new", "old");

        run(Duration.ofMinutes(1));

        assertThat(alerts).contains(Event.Alert.Kind.TOPIC_SET_ASIDE);
        assertThat(waiting).isEqualTo(KEYS);
    }

    private void assertAllArrivedInOrder() {
        assertThat(alerts).isEmpty();
        assertThat(waiting).isZero();
        assertThat(arrivals.values())
                .hasSize(KEYS)
                .allSatisfy(positions -> assertThat(positions).isSorted().doesNotHaveDuplicates());
    }

    private void addToEachKey(String... topics) {
        for (String topic : topics) {
            for (int key = 0; key < KEYS; key++) {
                table.add(topic, Character.toString('a' + key), 1);
                waiting++;
            }
        }
    }

    private void run(Duration time) throws SQLException {
        for (long i = time.dividedBy(TICK); i > 0; i--) {
            for (QueueKeeper keeper : keepers) {
                keeper.reaches(table.reach());
                for (int steps = 0; keeper.step() == 0 || keeper.dispatcher().step() == 0; steps++) {
                    assertThat(steps).isLessThan(10_000);
                }
            }
            clock.advance(TICK);
        }
    }

    private CompletableFuture<Outcome> send(Delivery delivery) {
        arrivals.computeIfAbsent(delivery.key(), key -> new ArrayList<>()).add(Long.parseLong(delivery.id()));
        CompletableFuture<Outcome> outcome = new CompletableFuture<>();
        clock.schedule(sendTime, () -> outcome.complete(Outcome.delivered()));
        return outcome;
    }

    private void startRelay(String... topics) {
        Policy policy = Policy.of(Map.of("max-concurrent", "16"));
        Gate gate = Gate.builder("test", policy)
                .isolated()
                .clock(clock)
                .listener(event -> {
                    if (event instanceof Event.Alert alert) {
                        alerts.add(alert.kind());
                    }
                })
                .build();
        keepers.add(new QueueKeeper(
                new Route(new Registry.Entry(1, "test", Set.of(topics)), this::send, policy, 2000, false),
                new Tables(keepers.size()),
                gate,
                new Random(keepers.size()),
                new QueueKeeper.Settings(LEASE, Duration.ofSeconds(5), Window.Limits.DEFAULT),
                () -> {}));
    }

    /** One relay's way to a database that never fails. */
    private final class Tables implements QueueStore {
        private final int relay;
        private long beat;

        Tables(int relay) {
            this.relay = relay;
        }

        @Override
        public boolean hasRows(long upTo) {
            return table.hasRows(upTo);
        }

        @Override
        public Optional<Claim.Renewal> renew(int lanesInUse) {
            return Optional.of(table.renew(relay, beat++, lanesInUse));
        }

        @Override
        public Optional<List<Queue.Park>> record(Window.Results results) {
            return table.record(relay, beat++, results);
        }

        @Override
        public Optional<Queue.Page> scan(int lanes, long after, long upTo, Queue.Room room, long epoch) {
            return table.read(row -> (row.lane() & lanes) != 0, after, upTo, room, epoch);
        }

        @Override
        public Optional<Queue.Page> follow(String key, long after, long upTo, Queue.Room room, long epoch) {
            return table.read(row -> key.equals(row.key()), after, upTo, room, epoch);
        }

        @Override
        public void release() {
            table.release(relay);
        }
    }

    @Override
    public void deleted(Row row) {
        waiting--;
    }

    @Override
    public void failed(Row row, int attempts, boolean parked) {
        throw new AssertionError("A message used an attempt");
    }

    @Override
    public void claimLost(int relay) {
        throw new AssertionError("A claim was lost");
    }

    @Override
    public void released() {}
}
