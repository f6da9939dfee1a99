package dev.rideout.cli.drill.outbox;

import dev.rideout.cli.drill.outbox.Kill.Victim;
import dev.rideout.outbox.Outbox;
import dev.rideout.outbox.Status;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.function.BooleanSupplier;

/** Takes a running system through its faults. Each step but the outage itself ends on a condition. */
record Director(
        Outbox outbox,
        Producers producers,
        ChildJvm relay,
        Broker broker,
        Killable database,
        Waits waits,
        PrintWriter progress) {

    private static final int WARM_UP_ARRIVALS = 50;

    /** More than the relay may send, so that one which ignored its limit would repeat more than the limit. */
    private static final int BACKLOG_AT_KILL = 4 * OutboxDrill.MAX_IN_FLIGHT;

    /** Twice as long as an idle relay waits between looks. */
    private static final Duration AGE_AT_KILL = Duration.ofMillis(500);

    private static final Duration STILLNESS = Duration.ofMillis(100);
    private static final Duration BETWEEN_COUNTS = Duration.ofMillis(40);

    void warmUp() {
        progress.println("Warming up.");
        producers.start();
        await("the first deliveries", () -> {
            Producers.Tally tally = producers.tally();
            return tally.late() > 0 && tally.rolledBack() > 0 && broker.count() >= WARM_UP_ARRIVALS;
        });
    }

    Kill strike(Victim victim, Duration outage) {
        Killable process = switch (victim) {
            case RELAY -> relay;
            case BROKER -> broker.process();
            case DATABASE -> database;
        };
        long arrivalsBefore = broker.count();
        long unacknowledged;
        boolean died;
        // A kill at a chance moment might find nothing in flight. Before a frozen broker, the relay's window is full.
        broker.freeze();
        try {
            await("messages to pile up", () -> {
                Status.Backlog backlog = look();
                return backlog.messages() >= BACKLOG_AT_KILL && backlog.oldest().compareTo(AGE_AT_KILL) >= 0;
            });
            unacknowledged = backlog().messages();
            progress.println("Killing the " + victim + ", with " + unacknowledged + " messages unacknowledged.");
            boolean ran = process.isRunning();
            process.kill();
            died = ran && !process.isRunning();
        } finally {
            if (broker.process().isRunning()) {
                broker.thaw();
            }
        }
        int written = keepDown(victim, outage);

        long spawned = System.nanoTime();
        process.start();
        long returned = System.nanoTime();
        long held = broker.count();
        await("delivery to resume after the " + victim + " returned", () -> broker.count() > held);
        Duration resume = Waits.since(returned);
        progress.println("The " + victim + " is back, and delivery resumed after " + resume.toMillis() + " ms.");
        return new Kill(
                victim, arrivalsBefore, died, unacknowledged, written, Duration.ofNanos(returned - spawned), resume);
    }

    /** Returns how many transactions committed meanwhile. */
    private int keepDown(Victim victim, Duration outage) {
        int before = producers.tally().committed();
        waits.pause(outage);
        if (victim != Victim.DATABASE) {
            waits.until("the producers to write on", () -> producers.tally().committed() > before);
        }
        if (victim != Victim.BROKER) {
            // What was sent before the kill must not pass for resumed delivery.
            waits.until("arrivals to cease", () -> {
                long held = broker.count();
                waits.pause(STILLNESS);
                return broker.count() == held;
            });
        }
        return producers.tally().committed() - before;
    }

    /** Waits until all that has been written so far is acknowledged. A fault can cause no duplicate after that. */
    void catchUp() {
        long began = System.nanoTime();
        // With so few in flight, a relay on a busy machine may be hardly faster than the producers.
        producers.ease(true);
        await("the relay to catch up", () -> {
            // Read before the backlog is, so that a slow answer can't make an old message look new.
            Duration passed = Waits.since(began);
            return look().oldest().compareTo(passed) < 0;
        });
        producers.ease(false);
    }

    void drain() {
        producers.stop();
        await("the producers to stop", producers::haveStopped);
        await("the backlog to drain", () -> look().messages() == 0);
    }

    Status.Backlog backlog() {
        return waits.forResult("the outbox's status", () -> outbox.status().of(OutboxDrill.DESTINATION));
    }

    /** The backlog, after a pause that keeps counting it from being a load of its own. */
    private Status.Backlog look() {
        waits.pause(BETWEEN_COUNTS);
        Status.Backlog backlog = backlog();
        if (backlog.deadLetters() > 0) {
            throw new Waits.Stall("The drill stopped at a dead letter, since its key would wait for good.");
        }
        return backlog;
    }

    private void await(String goal, BooleanSupplier condition) {
        waits.until(goal, () -> {
            relay.requireRunning();
            return condition.getAsBoolean();
        });
    }
}
