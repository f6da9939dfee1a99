package dev.rideout.soak;

import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.KafkaServer;
import dev.rideout.testkit.ServerProcess;
import java.io.PrintStream;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.random.RandomGenerator;
import java.util.stream.Collectors;

/** One run: it starts the servers and the lanes, lets faults loose until enough have fired, and has the last audit. */
final class Soak {
    private static final int FAULTS_BETWEEN_SERVER_OUTAGES = 1000;
    private static final int FAULTS_BETWEEN_BROKER_KILLS = 1500;
    private static final int FAULTS_BETWEEN_RELAY_RESTARTS = 800;
    /** For the kinds that have yet to fire when the count is reached. */
    private static final long MOST_EXTRA_FAULTS = 3000;

    private static final Duration AUDIT_EVERY = Duration.ofSeconds(3);
    private static final Duration SAMPLE_EVERY = Duration.ofSeconds(5);

    private final Plan plan;
    private final PrintStream progress;
    private final Tally tally = new Tally();
    private final Levels levels = new Levels();
    private final Map<Vendor, DatabaseServer> servers = new ConcurrentHashMap<>();
    private final List<Lane> lanes = new CopyOnWriteArrayList<>();
    private final Deque<AutoCloseable> opened = new ConcurrentLinkedDeque<>();
    private final Crew faults = new Crew(tally);
    private final Crew work = new Crew(tally);
    private final Crew reading = new Crew(tally);
    private boolean levelsJudged;

    Soak(Plan plan, PrintStream progress) {
        this.plan = plan;
        this.progress = progress;
    }

    Tally run(PrintStream report) throws InterruptedException {
        progress.println(plan.command());
        try {
            KafkaServer broker = setUp();
            TopicReader reader = startWork(broker);
            startFaults(broker);
            watch();
            faults.stop();
            heal();
            work.stop();
            if (!tally.failed()) {
                finish(reader);
            }
        } catch (Exception e) {
            tally.violated("soak", Violation.BROKEN, "the run could not go on", e);
        } finally {
            tearDown();
        }
        tally.printCounts(report);
        levels.print(report);
        if (!levelsJudged) {
            report.println("  Not judged: that takes " + Levels.SECONDS_TO_JUDGE + " s without a violation.");
        }
        tally.printVerdict(report, plan);
        return tally;
    }

    private KafkaServer setUp() throws Exception {
        ExecutorService threads = Executors.newCachedThreadPool();
        try {
            Future<KafkaServer> broker = threads.submit(() -> keep(KafkaServer.launch()));
            List<Callable<Vendor>> sites = new ArrayList<>();
            for (Vendor vendor : plan.vendors()) {
                sites.add(() -> {
                    DatabaseServer server = keep(vendor.launch());
                    servers.put(vendor, server);
                    for (int i = 0; i < plan.lanes(); i++) {
                        Books books = new Books(vendor, server, vendor.toString() + (i + 1));
                        lanes.add(keep(new Lane(books, i, broker.get().bootstrapServers(), tally)));
                    }
                    return vendor;
                });
            }
            for (Future<Vendor> site : threads.invokeAll(sites)) {
                site.get();
            }
            return broker.get();
        } finally {
            threads.shutdown();
        }
    }

    private TopicReader startWork(KafkaServer broker) {
        TopicReader reader = keep(new TopicReader(
                broker.bootstrapServers(),
                lanes.stream().collect(Collectors.toMap(lane -> lane.name, lane -> lane.mail))));
        reading.repeat("topic reader", reader::step);
        for (Lane lane : lanes) {
            lane.startWork(work, plan);
            every(AUDIT_EVERY, lane.name + " audit", lane.audit::check);
        }
        every(SAMPLE_EVERY, "levels", () -> levels.add(Levels.measure(lanes)));
        return reader;
    }

    private void every(Duration interval, String name, Crew.Step step) {
        work.repeat(name, () -> {
            long due = System.nanoTime() + interval.toNanos();
            if (work.awaitOrStop(() -> System.nanoTime() - due >= 0)) {
                step.take();
            }
        });
    }

    private void startFaults(KafkaServer broker) {
        for (Lane lane : lanes) {
            String actor = lane.name + " faults";
            faults.repeat(actor, new Striker(lane, faults, plan.dice(actor))::step);
            schedule(lane.name + " relays", FAULTS_BETWEEN_RELAY_RESTARTS, () -> {
                lane.restartRelay();
                tally.fired(lane.name, Kind.RELAY_RESTART);
            });
        }
        servers.forEach((vendor, server) -> {
            // Kills and restarts alternate, and the vendors begin differently, so that a short run soon has both.
            AtomicInteger turn = new AtomicInteger(vendor == Vendor.POSTGRESQL ? 0 : 1);
            schedule(
                    vendor.toString(),
                    FAULTS_BETWEEN_SERVER_OUTAGES,
                    () -> bounce(
                            vendor.toString(),
                            server,
                            turn.getAndIncrement() % 2 == 0 ? Kind.SERVER_KILL : Kind.SERVER_RESTART));
        });
        schedule("kafka", FAULTS_BETWEEN_BROKER_KILLS, () -> bounce("kafka", broker, Kind.BROKER_KILL));
    }

    /** Slow faults go by the count of all faults, so their share is the same on any machine. */
    private void schedule(String actor, int usualGap, Crew.Step fault) {
        RandomGenerator dice = plan.dice(actor);
        int gap = Math.min(usualGap, Math.max(plan.faults(), 50));
        AtomicLong due = new AtomicLong(dice.nextInt(gap / 2));
        faults.repeat(actor, () -> {
            if (faults.awaitOrStop(() -> tally.faults() >= due.get())) {
                fault.take();
                due.set(tally.faults() + dice.nextInt(gap / 2, gap * 3 / 2));
            }
        });
    }

    private void bounce(String name, ServerProcess server, Kind kind) {
        if (!server.isRunning()) {
            throw new IllegalStateException(name + " has died by itself.");
        }
        if (kind == Kind.SERVER_RESTART) {
            server.stop();
        } else {
            server.kill();
        }
        tally.fired(name, kind);
        try {
            server.start();
        } catch (IllegalStateException e) {
            // A busy machine can outlast the testkit's wait. A server that never comes up shows as a hang.
            if (!server.isRunning()) {
                throw e;
            }
        }
    }

    private void watch() throws InterruptedException {
        double began = tally.seconds();
        double lastFault = began;
        long count = 0;
        while (!tally.failed() && (count < plan.faults() || !tally.unseen().isEmpty())) {
            Thread.sleep(100);
            lanes.forEach(Lane::checkForHangs);
            long now = tally.faults();
            if (now / 500 > count / 500) {
                progress.printf(Locale.ROOT, "%,d faults after %.0f s%n", now, tally.seconds());
            }
            if (now > count && now < plan.faults() + MOST_EXTRA_FAULTS) {
                lastFault = tally.seconds();
            } else if (tally.seconds() - lastFault > 2 * Crew.PATIENCE.toSeconds()) {
                throw new IllegalStateException("No progress after " + now + " faults. Never seen: " + tally.unseen());
            }
            count = now;
        }
        levelsJudged = !tally.failed() && tally.seconds() - began >= Levels.SECONDS_TO_JUDGE;
    }

    private void heal() throws InterruptedException {
        lanes.forEach(lane -> lane.proxy.heal());
        for (Lane lane : lanes) {
            long before = lane.successes();
            if (!Crew.await(Crew.PATIENCE, () -> tally.failed() || lane.successes() > before)) {
                tally.violated(lane.name, Violation.HUNG, "nothing succeeds, though the faults have ended");
            }
        }
    }

    private void finish(TopicReader reader) throws Exception {
        for (Lane lane : lanes) {
            if (!Crew.await(Crew.PATIENCE, () -> drained(lane.books))) {
                tally.violated(lane.name, Violation.HUNG, "the relay did not finish its backlog");
            }
        }
        reading.stop();
        reader.readToTheEnd();
        for (Lane lane : lanes) {
            lane.audit.check();
            lane.mail.checkComplete();
        }
        if (levelsJudged) {
            levels.check(tally);
        }
    }

    private static boolean drained(Books books) {
        try {
            return books.once(connection -> Levels.outboxRows(books, connection)) == 0;
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }

    private <T extends AutoCloseable> T keep(T resource) {
        opened.push(resource);
        return resource;
    }

    private void tearDown() throws InterruptedException {
        faults.stop();
        work.stop();
        reading.stop();
        // On a thread of its own, so that a close() that hangs is reported too.
        Crew closing = new Crew(tally);
        Thread thread = closing.repeat("closing", () -> {
            if (closing.awaitOrStop(() -> !opened.isEmpty())) {
                opened.pop().close();
            }
        });
        Crew.await(Crew.PATIENCE, () -> opened.isEmpty() || !thread.isAlive());
        closing.stop();
    }
}
