package dev.rideout.outbox.relay;

import dev.rideout.Event;
import dev.rideout.Policy;
import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Outcome;
import dev.rideout.outbox.store.Row;
import dev.rideout.testkit.clock.VirtualClock;
import java.net.ConnectException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Several relays, a table and a destination on the virtual clock, through storms of faults with calm in between. Everything
 * follows from the seed. It throws as soon as a promise is broken.
 */
final class DeliverySimulation implements SimulatedTable.Audit {
    static final Duration LEASE = Duration.ofSeconds(2);

    private static final int MAX_ATTEMPTS = 3;
    private static final int STORMS = 4;
    private static final int FAULTS_IN_A_STORM = 125;
    private static final long SECOND = Duration.ofSeconds(1).toNanos();
    private static final Duration TIMEOUT = Duration.ofSeconds(3);
    private static final Duration FIRST_WAIT = Duration.ofMillis(200);

    /** After the last trouble, a relay that gave way returns, leases run out and backlogs drain within this time. */
    private static final Duration SETTLING = Duration.ofSeconds(30);

    /** What a healthy message may take in a calm, beside any amount of poison. */
    private static final Duration PROMPT = Duration.ofMillis(1500);

    /** How long a poison message may take to be parked, beside healthy traffic. */
    private static final Duration LONGEST_POISON = Duration.ofMinutes(5);

    private static final String RARE_TOPIC = "rare";
    private static final Outcome AWAY = Outcome.unavailable(new ConnectException());

    private enum Kind {
        HEALTHY,
        /** The destination rejects it. */
        REJECTED,
        /** Its own address refuses connections. */
        REFUSED,
        /** Its own address never answers. */
        SILENT
    }

    /** An attempt that is under way, or that was acknowledged. Its relay had lost its claim {@code losses} times before it. */
    private record Run(int relay, int losses) {}

    private static final class Message {
        final Row row;
        final List<Run> runs = new ArrayList<>();
        final Set<Integer> outagesMet = new HashSet<>();
        Kind kind;
        boolean arrived;
        long lastRejected = Long.MIN_VALUE / 2;

        Message(Row row, Kind kind) {
            this.row = row;
            this.kind = kind;
        }
    }

    /** What a run did. The digest tells whether two runs were the same. */
    record Summary(int faults, int messages, int parked, int takeovers, int setAside, long digest) {}

    final VirtualClock clock = new VirtualClock();
    final Random random;
    final SimulatedTable table = new SimulatedTable(clock, LEASE, this);
    final Policy policy;
    final Window.Limits limits;
    final int maxInFlight;

    private final long seed;
    private final List<SimulatedRelay> relays = new ArrayList<>();
    private final Map<Integer, Integer> claimLosses = new HashMap<>();
    private final TreeMap<Long, Message> messages = new TreeMap<>();

    /** The positions of each key that have neither arrived nor been discarded. */
    private final Map<String, TreeSet<Long>> awaited = new HashMap<>();

    private final int fleet;
    private final boolean probeTells;
    private int relaysStarted;
    private long troubleUntil;

    /** A relay that sees only poison on its lanes gives way, and a lane that changes hands stands still for a moment. */
    private long lastHandover;

    private long downUntil;
    private int outages;
    private long unroutableUntil;
    private boolean rareWasSetAside;
    private int faults;
    private int parked;
    private int setAside;
    private long digest;

    DeliverySimulation(long seed) {
        this.seed = seed;
        random = new Random(seed * 0x9E3779B97F4A7C15L);
        policy = Policy.of(Map.of(
                "max-attempts",
                Integer.toString(MAX_ATTEMPTS),
                "initial-delay",
                FIRST_WAIT.toMillis() + "ms",
                "max-delay",
                random.nextBoolean() ? "400ms" : "8s",
                "multiplier",
                "40",
                "jitter",
                "none",
                "max-concurrent",
                Integer.toString(8 << random.nextInt(2))));
        limits = random.nextBoolean() ? Window.Limits.DEFAULT : new Window.Limits(128, 1600, 4, 60);
        maxInFlight = random.nextBoolean() ? 2000 : 24;
        fleet = 1 + random.nextInt(3);
        probeTells = random.nextBoolean();
    }

    Summary run() {
        for (int i = 0; i < fleet; i++) {
            startRelay();
        }
        for (int storm = 0; storm < STORMS; storm++) {
            for (int i = 0; i < FAULTS_IN_A_STORM; i++) {
                strike();
                traffic(Duration.ofMillis(random.nextInt(500)), false);
            }
            calmDown();
            showHealthyKeysFlowBesidePoison();
        }
        drain();
        int takeovers =
                claimLosses.values().stream().mapToInt(Integer::intValue).sum();
        return new Summary(faults, messages.size(), parked, takeovers, setAside, digest);
    }

    long now() {
        return clock.nanoTime();
    }

    void check(boolean holds, String broken) {
        if (!holds) {
            AssertionError failure = new AssertionError("Seed " + seed + ", at " + clock.elapsed() + ": " + broken);
            // Thrown from within an attempt, it would pass for that attempt's outcome.
            clock.schedule(Duration.ZERO, () -> {
                throw failure;
            });
            throw failure;
        }
    }

    // The producers.

    private Message add(Kind kind, String topic, String key) {
        Row row = table.add(topic, key, 1 + random.nextInt(random.nextInt(20) == 0 ? 90 : 9));
        Message message = new Message(row, kind);
        messages.put(row.position(), message);
        if (key != null) {
            awaited.computeIfAbsent(key, unused -> new TreeSet<>()).add(row.position());
        }
        relays.forEach(SimulatedRelay::hear);
        return message;
    }

    private String someKey() {
        return random.nextInt(10) == 0 ? null : "k" + (random.nextInt(4) == 0 ? 0 : random.nextInt(24));
    }

    /** Returns the messages that it added. With {@code apart}, each has a key of its own, and the usual topic. */
    private List<Message> traffic(Duration time, boolean apart) {
        List<Message> added = new ArrayList<>();
        for (long end = now() + time.toNanos();
                now() < end;
                clock.advance(Duration.ofMillis(100 + random.nextInt(300)))) {
            added.add(
                    apart
                            ? add(Kind.HEALTHY, "usual", "own" + messages.size())
                            : add(Kind.HEALTHY, random.nextInt(12) == 0 ? RARE_TOPIC : "usual", someKey()));
        }
        return added;
    }

    // The faults.

    void troubleFor(Duration time) {
        troubleUntil = Math.max(troubleUntil, now() + time.toNanos());
    }

    private void startRelay() {
        relays.removeIf(SimulatedRelay::isDead);
        if (relays.stream().filter(SimulatedRelay::isInService).count() < fleet) {
            relays.add(new SimulatedRelay(++relaysStarted, this));
        }
    }

    private void strike() {
        faults++;
        SimulatedRelay relay = relays.get(random.nextInt(relays.size()));
        Duration time = Duration.ofMillis(random.nextInt(random.nextInt(5) == 0 ? 6000 : 1500));
        troubleFor(time);
        switch (random.nextInt(12)) {
            case 0 -> {
                relay.crash();
                startRelay();
            }
            case 1 -> {
                relay.stop();
                startRelay();
            }
            case 2 -> relay.freeze(time);
            case 3 -> relay.freezeInNextCall(time);
            case 4 -> relay.cutOff(time);
            case 5 -> relays.forEach(each -> each.cutOff(time));
            case 6 -> relay.loseNextReply();
            case 7 -> beginOutage(random.nextInt(20) == 0 ? Duration.ofSeconds(25) : time);
            case 8 -> {
                Duration length = random.nextInt(30) == 0 ? Duration.ofSeconds(60) : time;
                unroutableUntil = Math.max(unroutableUntil, now() + length.toNanos());
                troubleFor(length);
            }
            case 9 -> {
                String key = someKey();
                for (int i = random.nextInt(40); i >= 0; i--) {
                    add(Kind.HEALTHY, "usual", key);
                }
                add(somePoison(), "usual", someKey());
            }
            case 10 -> add(somePoison(), "usual", someKey());
            default -> operate();
        }
    }

    private Kind somePoison() {
        return Kind.values()[1 + random.nextInt(3)];
    }

    private void beginOutage(Duration time) {
        if (downUntil <= now()) {
            outages++;
        }
        downUntil = Math.max(downUntil, now() + time.toNanos());
        troubleFor(time);
    }

    /** An operator mends and retries each dead letter, or discards it. */
    private void operate() {
        for (Row letter : table.deadLetters()) {
            Message message = messages.get(letter.position());
            boolean retry = random.nextBoolean();
            table.unpark(letter, retry);
            message.runs.clear();
            if (retry) {
                message.kind = Kind.HEALTHY;
                // Its earlier failures may still count against it at a relay that hasn't heard.
                message.outagesMet.addAll(List.of(-1, -2, -3, -4, -5));
            } else {
                message.arrived = true;
                noLongerAwaited(letter);
            }
        }
        relays.forEach(SimulatedRelay::hear);
    }

    private void calmDown() {
        while (now() < troubleUntil + SETTLING.toNanos()) {
            traffic(Duration.ofSeconds(1), true);
            clock.advance(Duration.ofMillis(700));
        }
    }

    private void showHealthyKeysFlowBesidePoison() {
        operate();
        traffic(Duration.ofSeconds(1), true);
        Kind kind = somePoison();
        List<Message> poison = new ArrayList<>();
        for (int i = random.nextInt(40); i >= 0; i--) {
            poison.add(add(kind, "usual", "bad" + messages.size()));
        }
        // Until the first of them have timed out, nothing tells them from healthy messages.
        traffic(TIMEOUT.multipliedBy(2).plusSeconds(1), true);
        List<Message> healthy = traffic(Duration.ofSeconds(3), true);
        traffic(PROMPT, true);
        long late = healthy.stream().filter(message -> !message.arrived).count();
        check(
                late == 0 || now() < Math.max(troubleUntil, lastHandover) + SETTLING.toNanos(),
                late + " healthy messages are held up by " + kind);
        // The storm that follows needs no heap of timeouts.
        poison.stream().skip(2).forEach(message -> {
            message.kind = Kind.REJECTED;
        });
    }

    /** In the end every message has arrived, or was parked for its own fault and discarded. */
    private void drain() {
        List<Message> before = new ArrayList<>(messages.values());
        // One key may hold many poison messages, each of which takes its time. So it is the pace that is checked.
        for (long lastEnd = now(); !before.isEmpty() && now() - lastEnd < LONGEST_POISON.toNanos(); ) {
            lastEnd = before.removeIf(message -> !isLeft(message)) ? now() : lastEnd;
            operate();
            traffic(Duration.ofSeconds(1), true);
            clock.advance(Duration.ofMillis(600));
        }
        before.forEach(message -> check(!isLeft(message), describe(message) + " never came to an end"));
    }

    private boolean isLeft(Message message) {
        return !message.arrived || table.isPending(message.row.position());
    }

    private static String describe(Message message) {
        return message.kind + " message " + message.row.position() + " of " + message.row.key();
    }

    // The destination.

    void probe() throws ConnectException {
        if (probeTells && downUntil > now()) {
            throw new ConnectException();
        }
    }

    void alerted(Event.Alert alert) {
        if (alert.kind() == Event.Alert.Kind.TOPIC_SET_ASIDE) {
            rareWasSetAside = true;
            setAside++;
        }
    }

    /** @param reply takes the answer, which it reads when it reaches the relay */
    void receive(SimulatedRelay relay, Delivery delivery, Consumer<Supplier<Outcome>> reply) {
        Message message = messages.get(Long.parseLong(delivery.id()));
        digest = 31 * digest + now() + 7L * relay.id + message.row.position();
        check(table.holds(relay.id, message.row), describe(message) + " was sent without a claim");
        check(delivery.attempt() <= MAX_ATTEMPTS, describe(message) + " got too many attempts");
        check(
                message.runs.stream().allMatch(this::hasLostItsClaim),
                describe(message) + " ran twice with no claim lost");
        Run run = new Run(relay.id, claimLosses.getOrDefault(relay.id, 0));
        message.runs.add(run);
        Duration delay = Duration.ofMillis(1 + random.nextInt(random.nextInt(30) == 0 ? 400 : 20));
        Outcome outcome = meet(message);
        Duration time = message.kind == Kind.SILENT && downUntil <= now() ? TIMEOUT : delay;
        clock.schedule(
                time,
                () -> reply.accept(() -> {
                    if (!(outcome instanceof Outcome.Delivered)) {
                        message.runs.remove(run);
                    }
                    return outcome;
                }));
    }

    private boolean hasLostItsClaim(Run run) {
        return claimLosses.getOrDefault(run.relay(), 0) > run.losses();
    }

    private Outcome meet(Message message) {
        if (downUntil > now()) {
            message.outagesMet.add(outages);
            return AWAY;
        }
        if (message.row.topic().equals(RARE_TOPIC) && unroutableUntil > now()) {
            return new Outcome.Unroutable("no queue");
        }
        if (message.kind == Kind.REJECTED) {
            boolean calm = now() > troubleUntil + SETTLING.toNanos() / 2;
            check(
                    !calm || now() - message.lastRejected >= FIRST_WAIT.toNanos() - SECOND / 500,
                    describe(message) + " had no backoff");
            message.lastRejected = now();
            return new Outcome.Failed("rejected", "", false);
        }
        if (message.kind != Kind.HEALTHY) {
            return AWAY;
        }
        arrive(message);
        return Outcome.delivered();
    }

    private void arrive(Message message) {
        Row row = message.row;
        if (!message.arrived && row.key() != null) {
            for (long earlier : awaited.get(row.key()).headSet(row.position())) {
                boolean sameTopic = messages.get(earlier).row.topic().equals(row.topic());
                // The alert that excuses it may be a moment away.
                clock.schedule(
                        Duration.ofNanos(1),
                        () -> check(!sameTopic && rareWasSetAside, describe(message) + " overtook message " + earlier));
            }
            noLongerAwaited(row);
        }
        message.arrived = true;
    }

    private void noLongerAwaited(Row row) {
        if (row.key() != null) {
            awaited.get(row.key()).remove(row.position());
        }
    }

    // The table.

    @Override
    public void deleted(Row row) {
        Message message = messages.get(row.position());
        check(message.arrived, describe(message) + " was lost");
    }

    @Override
    public void failed(Row row, int attempts, boolean isParked) {
        Message message = messages.get(row.position());
        parked += isParked ? 1 : 0;
        check(!isParked || attempts == MAX_ATTEMPTS, describe(message) + " was parked after " + attempts + " attempts");
        // Only being caught by one outage after another, with successes in between, looks like a message's own fault.
        check(
                message.kind != Kind.HEALTHY || attempts <= message.outagesMet.size() - 2,
                describe(message) + " used " + attempts + " attempts in " + message.outagesMet.size() + " outages");
    }

    @Override
    public void released() {
        lastHandover = now();
    }

    @Override
    public void claimLost(int relay) {
        claimLosses.merge(relay, 1, Integer::sum);
    }
}
