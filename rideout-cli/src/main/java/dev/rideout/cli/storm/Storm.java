package dev.rideout.cli.storm;

import dev.rideout.Policy;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;

/** One run. Every contender is offered the same calls at the same moments, whatever became of the earlier ones. */
final class Storm {
    private static final long SEED = 1;
    private static final long POLL = Plan.SECOND / 50;

    private final Plan plan;
    private final PrintWriter progress;
    private final Lag lag = new Lag();
    private final List<Lane> lanes = new ArrayList<>();
    private volatile long began;

    private Storm(Plan plan, PrintWriter progress) {
        this.plan = plan;
        this.progress = progress;
    }

    static Report run(Plan plan, Policy policy, PrintWriter progress) throws IOException, InterruptedException {
        progress.println("Warming up.");
        new Storm(plan.rehearsal(), new PrintWriter(Writer.nullWriter())).run(policy);
        progress.println(plan.description());
        return new Storm(plan, progress).run(policy);
    }

    private Report run(Policy policy) throws IOException, InterruptedException {
        try {
            for (Contender contender : Contender.values()) {
                lanes.add(new Lane(contender, plan, policy, this::time, lag));
            }
            began = System.nanoTime();
            offerCalls();
            long end = plan.seconds() * Plan.SECOND + Plan.USEFUL.toNanos();
            while (time() < end && !lanes.stream().allMatch(Lane::isIdle)) {
                waitUntil(time() + POLL);
            }
            var scores = new EnumMap<Contender, Score>(Contender.class);
            lanes.forEach(lane -> scores.put(lane.contender, lane.score()));
            return new Report(plan, scores, lag.lateShare());
        } finally {
            lanes.forEach(Lane::close);
        }
    }

    private void offerCalls() throws InterruptedException {
        var random = new Random(SEED);
        long end = plan.seconds() * Plan.SECOND;
        int shown = 0;
        // A machine that can't keep up must not stretch the run: the report says that it fell behind.
        for (long due = gap(random); due < end && time() < end + Plan.SECOND; due += gap(random)) {
            waitUntil(due);
            int client = random.nextInt(plan.clients());
            for (Lane lane : lanes) {
                lag.note(time() - due);
                lane.offer(client, due);
            }
            if (due - Plan.USEFUL.toNanos() >= (shown + 1) * Plan.SECOND) {
                show(shown++);
            }
        }
    }

    private long gap(Random random) {
        return Math.round(random.nextExponential() * Plan.SECOND / plan.rate());
    }

    /** A second is shown once the last of its calls has had its time. */
    private void show(int second) {
        var line = new StringBuilder(String.format(Locale.ROOT, "%3d s  goodput:", second));
        for (Lane lane : lanes) {
            double percent = 100 * lane.score().goodputIn(second);
            line.append(String.format(Locale.ROOT, "  %s %3.0f%%", lane.contender.title, percent));
        }
        progress.println(line);
    }

    private void waitUntil(long moment) throws InterruptedException {
        while (time() < moment) {
            LockSupport.parkNanos(moment - time());
            if (Thread.interrupted()) {
                throw new InterruptedException();
            }
        }
    }

    private long time() {
        return System.nanoTime() - began;
    }
}
