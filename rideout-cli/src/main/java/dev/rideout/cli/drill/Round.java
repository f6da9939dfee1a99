package dev.rideout.cli.drill;

import dev.rideout.cli.command.UsageException;
import java.io.PrintWriter;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;

/** Runs one fault: load, break, let settle, audit. Tables, pools and proxies are new, so no fault colours the next. */
record Round(
        Target target,
        Workload workload,
        int threads,
        Map<String, String> settings,
        Recorder recorder,
        PrintWriter progress,
        BooleanSupplier cancelled) {
    private static final Duration LONGEST_RAMP = Duration.ofSeconds(10);
    private static final Duration MARGIN = Duration.ofMillis(500);

    Report.FaultResult run(FaultKind kind, Duration outage) throws SQLException {
        Disruption disruption = kind.on(target, outage);
        progress.println(kind + ": " + disruption.description());
        var lanes = new ArrayList<Lane>();
        var answers = new ArrayList<Tally.Answers>();
        Map<Contender, Disruption.Impact> impacts;
        try {
            Trace trace = open(kind, lanes);
            impacts = play(disruption, lanes, trace);
            trace.end();
            lanes.forEach(lane -> answers.add(lane.tally().answers()));
        } finally {
            lanes.forEach(Lane::close);
        }

        var scores = new EnumMap<Contender, Score>(Contender.class);
        try (Connection connection = target.direct().connect()) {
            for (int i = 0; i < lanes.size(); i++) {
                Lane lane = lanes.get(i);
                Audit audit = Audit.of(lane.bank(), answers.get(i), connection);
                Disruption.Impact impact = impacts.getOrDefault(lane.contender(), Disruption.Impact.of(0, 1));
                scores.put(lane.contender(), new Score(answers.get(i), audit, impact));
            }
        }
        return new Report.FaultResult(kind, disruption.description(), scores, workload.mayBeRefused(kind, target));
    }

    private Trace open(FaultKind kind, List<Lane> lanes) throws SQLException {
        Trace trace = recorder.add(kind);
        try (Connection connection = target.direct().connect()) {
            for (Contender contender : Contender.values()) {
                Bank bank = Bank.in(
                        target.schema(),
                        kind.toString().replace('-', '_') + "_" + contender.key(),
                        workload,
                        target.direct().vendor());
                bank.create(connection, target.direct().vendor());
                lanes.add(new Lane(contender, bank, target, settings, trace));
            }
        }
        for (Lane lane : lanes) {
            lane.listen();
        }
        return trace;
    }

    private Map<Contender, Disruption.Impact> play(Disruption disruption, List<Lane> lanes, Trace trace) {
        var director = new Director(lanes, trace, progress, cancelled);
        trace.begin();
        lanes.forEach(lane -> lane.start(threads));
        director.await(() -> lanes.stream().allMatch(Lane::isWarm));
        for (Lane lane : lanes) {
            if (!lane.isWarm()) {
                throw new UsageException("Before any fault, " + lane.contender().title() + " did not fill its pool and"
                        + " get to work. Its errors: " + lane.tally().answers().causes());
            }
        }

        Map<Contender, Disruption.Impact> impacts = disruption.inflict(lanes, director);

        // Each pool may still hold dead connections, whose errors belong to this fault.
        int[] before = lanes.stream().mapToInt(lane -> lane.tally().successes()).toArray();
        director.awaitEach(lane -> lane.tally().successes() >= before[lanes.indexOf(lane)] + 2 * threads);
        if (recorder.isWanted()) {
            // The audit needs no more, but a reader wants to see the recovery to its end.
            director.await(() -> lanes.stream().noneMatch(Lane::isRecovering), LONGEST_RAMP);
            director.pause(MARGIN);
        }
        director.stopLanes();
        director.enter("auditing");
        return impacts;
    }
}
