package dev.rideout.outbox.relay;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Policy;
import dev.rideout.outbox.Outcome;
import dev.rideout.outbox.store.Lanes;
import dev.rideout.outbox.store.Queue;
import dev.rideout.outbox.store.Row;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.ObjLongConsumer;
import java.util.function.Predicate;
import java.util.stream.LongStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

/** The window against a model of its table, with time as a number. */
class WindowTest {
    private static final Window.Limits SMALL = new Window.Limits(24, 400, 4, 60);
    private static final Policy POLICY = Policy.of(Map.of("max-attempts", "2"));
    private static final long HOUR = Duration.ofHours(1).toNanos();

    private static Row row(long position, String topic, int key, int bytes) {
        return new Row(position, key, bytes, 0, 0, "", topic, key == 0 ? null : "k" + key, null, 0, null, new byte[0]);
    }

    /** Plays the clerk, the sender, the destination and an operator, in a random order. */
    private static final class World {
        final Random random;
        final Window window;
        final TreeMap<Long, Row> pending = new TreeMap<>();
        final TreeMap<Long, Row> dead = new TreeMap<>();
        final TreeMap<Long, Row> undelivered = new TreeMap<>();
        final List<Line> inFlight = new ArrayList<>();
        long reach;
        long cursor;
        long now;
        int lanes;

        World(long seed) {
            random = new Random(seed);
            window = new Window(POLICY, SMALL, random);
            startOver(Lanes.ALL);
        }

        void add() {
            int key = random.nextBoolean() ? 1 : random.nextInt(6);
            add("t" + random.nextInt(2), key, 1 + random.nextInt(random.nextInt(9) == 0 ? 90 : 9));
        }

        void add(String topic, int key, int bytes) {
            Row row = row(++reach, topic, key, bytes);
            pending.put(reach, row);
            undelivered.put(reach, row);
        }

        void startOver(int newLanes) {
            lanes = newLanes;
            cursor = 0;
            window.reset(lanes);
        }

        Queue.Page page(long after, long upTo, Queue.Room room, Predicate<Row> wanted) {
            List<Row> rows = new ArrayList<>();
            long bytes = 0;
            for (Row row : pending.subMap(after, false, upTo, true).values()) {
                boolean parked = row.key() != null
                        && dead.values().stream().anyMatch(d -> row.key().equals(d.key()));
                if (wanted.test(row) && !parked) {
                    if (rows.size() == room.messages() || bytes >= room.bytes()) {
                        return new Queue.Page(rows, row.position() - 1);
                    }
                    rows.add(row);
                    bytes += row.bytes();
                }
            }
            return new Queue.Page(rows, upTo);
        }

        void fill() {
            Line line = window.hungry();
            if (line != null) {
                window.feed(
                        line,
                        page(line.reached, cursor, window.room(line), row -> line.key.equals(row.key())),
                        cursor,
                        now);
            }
            if (window.isStale()) {
                startOver(lanes);
            }
            Queue.Room room = window.makeRoom(5, now);
            if (room != null) {
                Queue.Page page = page(cursor, reach, room, row -> (row.lane() & lanes) != 0);
                cursor = page.reached();
                window.offer(page.rows(), now);
            }
        }

        void send() {
            Line line = window.take(now);
            if (line == null) {
                return;
            }
            Row row = line.head();
            assertThat(undelivered).as("sent again after it was acknowledged").containsKey(row.position());
            assertThat(row.lane() & lanes).as("on a lane of its own").isNotZero();
            assertThat(inFlight)
                    .as("in flight twice")
                    .noneMatch(other -> other.head().equals(row));
            assertThat(undelivered.headMap(row.position()).values())
                    .as("what it overtakes")
                    .noneMatch(earlier -> row.key() != null && row.key().equals(earlier.key()));
            inFlight.add(line);
        }

        void settle(boolean healthy) {
            if (inFlight.isEmpty()) {
                return;
            }
            Line line = inFlight.remove(random.nextInt(inFlight.size()));
            switch (healthy ? -1 : random.nextInt(8)) {
                case 0 -> window.unavailable(line, now);
                case 1 -> window.unroutable(line, now);
                case 2 -> window.failed(line, new Outcome.Failed("", "", random.nextInt(4) == 0), now);
                default -> {
                    undelivered.remove(line.head().position());
                    window.delivered(line, now);
                }
            }
        }

        /** Sending goes on while the database works. */
        void record(boolean healthy) {
            Window.Results results = window.takeResults();
            send();
            settle(healthy);
            results.delivered().forEach(row -> pending.remove(row.position()));
            results.parks()
                    .forEach(park -> dead.put(
                            park.row().position(), pending.remove(park.row().position())));
            window.recorded(results, false, now);
        }

        /** Some lines meet the same refusal at each attempt, and all others stay in flight. */
        void sendForAWhile(Predicate<Line> refused, ObjLongConsumer<Line> refusal) {
            for (int step = 0; step < 500; step++) {
                now += 10_000_000;
                fill();
                Line line = window.take(now);
                if (line != null && refused.test(line)) {
                    refusal.accept(line, now);
                } else if (line != null) {
                    inFlight.add(line);
                }
            }
        }

        /** All goes well from here on, and then nothing may be left. */
        void finish() {
            if (lanes != Lanes.ALL) {
                startOver(Lanes.ALL);
            }
            for (int round = 0; round < 2000 && !(pending.isEmpty() && dead.isEmpty()); round++) {
                now += HOUR;
                fill();
                record(true);
                retryDeadLetters();
            }
            fill();

            assertThat(undelivered).isEmpty();
            assertThat(pending).isEmpty();
            assertThat(window.makeRoom(SMALL.messages(), now))
                    .isEqualTo(new Queue.Room(SMALL.messages(), SMALL.bytes()));
        }

        void retryDeadLetters() {
            if (!dead.isEmpty()) {
                pending.putAll(dead);
                dead.clear();
                startOver(lanes);
            }
        }
    }

    @Property(tries = 300, seed = "5")
    void whateverHappensEveryMessageIsDeliveredOnceAndInItsTurn(@ForAll long seed) {
        World world = new World(seed);
        for (int step = 0; step < 1500; step++) {
            int choice = world.random.nextInt(100);
            world.now += world.random.nextInt(20_000_000);
            if (choice < 18) {
                world.add();
            } else if (choice < 38) {
                world.fill();
            } else if (choice < 63) {
                world.send();
            } else if (choice < 88) {
                world.settle(false);
            } else if (choice < 97) {
                world.record(false);
            } else if (choice < 99) {
                world.retryDeadLetters();
            } else {
                world.window.doubtHeads();
                world.startOver(world.random.nextInt(Lanes.ALL));
            }
        }
        world.finish();
    }

    @Test
    void anHourWithNowhereToGoCostsATopicAFewTrialsASecondAndNoAttempts() {
        Window window = new Window(POLICY, Window.Limits.DEFAULT, new Random(1));
        window.reset(Lanes.ALL);
        for (int key = 1; key <= 100; key++) {
            window.offer(List.of(row(key, "missing", key, 1)), 0);
        }
        int trials = 0;
        int reports = 0;
        for (long now = 0; now < HOUR; now += window.untilReady(now)) {
            Line line = window.take(now);
            if (line != null) {
                trials++;
                reports += window.unroutable(line, now) ? 1 : 0;
            }
        }

        assertThat(trials).isBetween(2 * 3600, 4 * 3600);
        assertThat(reports).isEqualTo(1);
        assertThat(window.unrecorded()).isZero();
    }

    @Test
    void aTopicWithNowhereToGoMakesRoomForOthersAndKeepsItsKeysWaiting() {
        World world = new World(1);
        for (int key = 1; key <= 200; key++) {
            world.add("missing", key, 1);
        }
        world.add("t", 200, 1);
        world.add("t", 201, 1);
        world.sendForAWhile(line -> line.head().topic().equals("missing"), world.window::unroutable);
        assertThat(world.inFlight).extracting(line -> line.key).containsExactly("k201");

        world.finish();
    }

    @Test
    void aKeyThatFillsTheWindowAndAlwaysMeetsAnOutageMakesRoomForOthers() {
        World world = new World(1);
        for (int i = 0; i < 100; i++) {
            world.add("t", 1, 1);
        }
        world.add("t", 2, 1);
        world.sendForAWhile(line -> line.key.equals("k1"), world.window::unavailable);
        assertThat(world.inFlight).extracting(line -> line.key).containsExactly("k2");

        world.finish();
    }

    @Test
    void anOutageOfManyKeysIsNoReasonToReadOn() {
        Window window = new Window(POLICY, Window.Limits.DEFAULT, new Random(1));
        window.reset(Lanes.ALL);
        window.offer(
                LongStream.range(0, Window.Limits.DEFAULT.messages())
                        .mapToObj(n -> row(n, "t", 1 + (int) n % 100, 1))
                        .toList(),
                0);
        window.unavailable(window.take(0), 0);

        assertThat(window.makeRoom(2000, HOUR)).isNull();
    }

    @Test
    void aLineThatIsBehindIsNotStarvedByATopicWithNowhereToGo() {
        Window window = new Window(POLICY, SMALL, new Random(1));
        window.reset(Lanes.ALL);
        window.offer(
                LongStream.rangeClosed(1, 24).mapToObj(n -> row(n, "t", 1, 1)).toList(), 0);
        assertThat(window.makeRoom(8, HOUR)).isNotNull();
        // The last page of the scan, whose last message goes over the limit.
        window.offer(List.of(row(25, "missing", 2, 300), row(26, "missing", 3, 150)), HOUR);
        for (Line line = window.take(HOUR); line != null; line = window.take(HOUR)) {
            if (line.head().topic().equals("t")) {
                window.delivered(line, HOUR);
            } else {
                window.unroutable(line, HOUR);
            }
        }
        window.recorded(window.takeResults(), false, HOUR);
        assertThat(window.hungry()).isNull();

        window.makeRoomToFeed(2 * HOUR);

        assertThat(window.hungry()).extracting(line -> line.key).isEqualTo("k1");
    }

    @Test
    void aMessageThatMeetsAnOutageWhileOthersGetThroughIsNoSignOfOne() {
        Window window = new Window(POLICY, Window.Limits.DEFAULT, new Random(1));
        window.reset(Lanes.ALL);
        window.offer(List.of(row(1, "t", 1, 1), row(2, "t", 2, 1)), 0);
        assertThat(window.unavailable(window.take(0), 0)).isTrue();
        window.delivered(window.take(0), 0);

        assertThat(window.unavailable(window.take(HOUR), HOUR)).isFalse();
        assertThat(window.unavailable(window.take(2 * HOUR), 2 * HOUR)).isTrue();
    }

    @Property(tries = 200, seed = "5")
    void relaysThatComeAndGoNeverShareALaneAndEndUpCoveringAll(@ForAll long seed) {
        Random random = new Random(seed);
        List<Lanes> relays = new ArrayList<>(List.of(new Lanes(0, 0)));
        for (int step = 0; step < 400; step++) {
            boolean calm = step >= 200;
            if (!calm && random.nextInt(8) == 0) {
                relays.add(new Lanes(0, 0));
            } else if (!calm && random.nextInt(12) == 0 && relays.size() > 1) {
                relays.remove(random.nextInt(relays.size()));
            }
            int turn = calm ? step % relays.size() : random.nextInt(relays.size());
            Lanes own = relays.remove(turn);
            int others = relays.stream().mapToInt(Lanes::claimed).reduce(0, (a, b) -> a | b);
            int busy = calm ? 0 : random.nextInt() & own.claimed();
            Lanes next = Lanes.share(own.active() | busy, others, relays.size() + 1);
            assertThat(next.claimed() & others).isZero();
            assertThat(next.claimed() & busy).isEqualTo(busy);
            relays.add(turn, next);
        }

        assertThat(relays.stream().mapToInt(Lanes::active).sum()).isEqualTo(Lanes.ALL);
        assertThat(relays).allMatch(lanes -> Integer.bitCount(lanes.active()) <= Lanes.COUNT / relays.size() + 1);
    }
}
