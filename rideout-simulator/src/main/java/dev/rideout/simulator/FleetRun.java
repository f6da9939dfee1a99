package dev.rideout.simulator;

import dev.rideout.Dependency;
import dev.rideout.Policy;
import dev.rideout.simulator.fleet.Client;
import dev.rideout.simulator.fleet.Server;
import dev.rideout.testkit.clock.VirtualClock;
import java.time.Duration;
import java.util.Locale;
import java.util.SplittableRandom;

/** One run of a fleet under one policy. */
final class FleetRun {
    private static final int MOST_UNDER_WAY = 1_000_000;
    private static final int MOST_REPEATS = 20_000_000;

    private final Scenario scenario;
    private final Candidate candidate;
    private final VirtualClock clock = new VirtualClock();
    private final Ledger ledger;
    private final Client client;
    private final Dependency[] processes;
    private final int[] busyThreads;
    /** Apart from the jitter's source, so that every policy meets the same calls. */
    private final SplittableRandom arrivals;

    FleetRun(Scenario scenario, Candidate candidate) {
        this.scenario = scenario;
        this.candidate = candidate;
        ledger = new Ledger(scenario);
        var server = new Server(
                clock,
                scenario.capacity,
                scenario.latency,
                scenario.queue,
                scenario.outageAt,
                scenario.outage,
                scenario.warmUp);
        Client.Traffic traffic = probe -> ledger.sent(clock.nanoTime(), probe);
        Policy policy = candidate.policy();
        client = scenario.database
                ? Client.ofDatabase(clock, server, policy, candidate.probes(), traffic)
                : Client.ofHttp(clock, server, policy, scenario.timeout, traffic);
        arrivals = new SplittableRandom(scenario.seed);
        SplittableRandom jitter = arrivals.split();
        busyThreads = new int[scenario.clients];
        processes = new Dependency[scenario.clients];
        for (int i = 0; i < processes.length; i++) {
            processes[i] = client.process(jitter).build();
        }
    }

    /** Calls reach the fleet at random times, and are dealt to its processes in turn, as a load balancer would. */
    Outcome run() {
        double meanGap = 1e9 / scenario.demand();
        long end = scenario.duration.toNanos();
        int turn = 0;
        for (long next = gap(meanGap); next < end; next += gap(meanGap)) {
            advanceTo(next);
            call(turn);
            turn = (turn + 1) % processes.length;
        }
        advanceTo(end);
        while (ledger.underWay() > 0) {
            advanceTo(clock.nanoTime() + step());
        }
        return ledger.close(candidate);
    }

    private long gap(double mean) {
        return Math.round(mean * arrivals.nextExponential());
    }

    /** Short enough that a flood of retries is noticed soon after it passes the limit. */
    private long step() {
        return Math.max(100_000_000, (clock.nanoTime() - scenario.duration.toNanos()) / 100);
    }

    private void advanceTo(long time) {
        do {
            clock.advance(Duration.ofNanos(Math.min(step(), time - clock.nanoTime())));
            refuseAbove(ledger.underWay(), MOST_UNDER_WAY, "calls under way at once");
            refuseAbove(ledger.repeats(), MOST_REPEATS, "retries and probes");
        } while (clock.nanoTime() < time);
    }

    private void call(int process) {
        long began = clock.nanoTime();
        if (busyThreads[process] == scenario.threads) {
            ledger.skipped(began);
            return;
        }
        busyThreads[process]++;
        ledger.began(began);
        var unused = client.call(processes[process]).handle((answer, failure) -> {
            busyThreads[process]--;
            ledger.ended(began, clock.nanoTime(), failure);
            return true;
        });
    }

    private void refuseAbove(long count, int limit, String what) {
        if (count > limit) {
            throw new IllegalArgumentException(String.format(
                    Locale.ROOT,
                    "Under %s the fleet passes the limit of %,d %s. Lower clients, rate, threads or outage",
                    candidate.name(),
                    limit,
                    what));
        }
    }
}
