package dev.rideout.cli.drill;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * All that a drill found.
 *
 * @param skipped the default faults that could not be done on this database, each with the reason
 */
record Report(
        String database, Workload workload, int threads, List<FaultResult> faults, Map<FaultKind, String> skipped) {

    /** With {@code mayRefuse}, Rideout promises no more than a true 40001 for the transactions under way. */
    record FaultResult(FaultKind kind, String description, Map<Contender, Score> scores, boolean mayRefuse) {
        /** Those of Rideout's errors that the promise allows. */
        int refusals() {
            return mayRefuse ? of(Contender.RIDEOUT).answers().causes().getOrDefault("40001", 0) : 0;
        }

        Score of(Contender contender) {
            return Objects.requireNonNull(scores.get(contender));
        }
    }

    int total(Count count, Contender contender) {
        return faults.stream().mapToInt(fault -> count.in(fault.of(contender))).sum();
    }

    /** Why the drill fails; empty if it passes. The others' errors are what it sets out to show, and don't count. */
    List<String> problems() {
        var problems = new ArrayList<String>();
        for (FaultResult fault : faults) {
            for (Contender contender : Contender.values()) {
                Disruption.Impact impact = fault.of(contender).impact();
                if (!impact.fired()) {
                    problems.add(fault.kind() + " did not fire in full for " + contender.title() + " (strikes: "
                            + impact.strikes() + "), so it proves nothing");
                }
            }
            List<String> flaws = fault.of(Contender.RIDEOUT).flaws(fault.refusals());
            if (!flaws.isEmpty()) {
                problems.add("Rideout is not clean under " + fault.kind() + " (" + String.join(", ", flaws) + ")");
            }
        }
        return problems;
    }
}
