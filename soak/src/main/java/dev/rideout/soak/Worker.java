package dev.rideout.soak;

import java.sql.SQLException;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;

/** One thread of the application. It does operations at a steady pace, and refuses errors that have no excuse. */
final class Worker {
    private static final int LONGEST_PAUSE_MILLIS = 80;
    /** Rideout's own, and PostgreSQL's for a deadlock. MariaDB's for that is 40001. */
    private static final Set<String> EXPECTED = Set.of("40001", "58000", "08007", "40P01");
    /** Rideout passes these on for a statement that had run for over two seconds when its backend was ended. */
    private static final Set<String> KILLED = Set.of("57P01", "08000", "70100");

    private static final Duration LONG_STATEMENT = Duration.ofSeconds(2);

    private final Lane lane;
    private final RandomGenerator dice;
    private volatile long operations;
    private volatile long successes;
    private volatile long lastSucceeded = System.nanoTime();
    private volatile long lastReturned = System.nanoTime();

    Worker(Lane lane, RandomGenerator dice) {
        this.lane = lane;
        this.dice = dice;
    }

    void step() throws InterruptedException {
        Thread.sleep(dice.nextInt(LONGEST_PAUSE_MILLIS));
        Workload.Task task = Workload.Task.values()[dice.nextInt(Workload.Task.values().length)];
        Operation operation = lane.audit.begin(task.name());
        long began = System.nanoTime();
        try {
            new Workload(operation, new SplittableRandom(dice.nextLong()))
                    .run(task, lane.application, lane.outbox, lane.name);
            successes++;
            lastSucceeded = System.nanoTime();
        } catch (SQLException e) {
            operation.error = e;
            lane.tally.count("error " + e.getSQLState() + (lane.hasty ? ", short deadline" : ", default deadline"));
            String state = String.valueOf(e.getSQLState());
            boolean tookLong = System.nanoTime() - began > LONG_STATEMENT.toNanos();
            if (!EXPECTED.contains(state) && !(tookLong && KILLED.contains(state))) {
                lane.tally.violated(lane.name, Violation.UNEXPECTED_ERROR, operation.toString(), e);
            }
        } catch (Workload.WrongResult e) {
            lane.tally.violated(lane.name, Violation.WRONG_ROWS, task + " " + operation.id, e);
        }
        operation.finished = true;
        operations++;
        lastReturned = System.nanoTime();
    }

    long operations() {
        return operations;
    }

    long successes() {
        return successes;
    }

    /** Errors without end, though faults wait for successes, are a hang too. */
    boolean hangs() {
        long now = System.nanoTime();
        return now - lastReturned > Crew.PATIENCE.toNanos() || now - lastSucceeded > 2 * Crew.PATIENCE.toNanos();
    }
}
