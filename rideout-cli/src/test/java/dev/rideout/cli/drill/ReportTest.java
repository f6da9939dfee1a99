package dev.rideout.cli.drill;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.cli.drill.Disruption.Downtime;
import dev.rideout.cli.drill.Disruption.Impact;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

class ReportTest {
    private static final Audit NO_HARM = new Audit(0, 0, 0, 0);
    private static final Impact FIRED = Impact.of(50, 50);
    private static final Score CLEAN = score(NO_HARM, FIRED);

    private static Score score(Audit audit, Impact impact) {
        return new Score(new Tally().answers(), audit, impact);
    }

    private static Score answered(Consumer<Tally> work) {
        var tally = new Tally();
        work.accept(tally);
        return new Score(tally.answers(), NO_HARM, FIRED);
    }

    private static Report report(Score others, Score rideout) {
        return report(others, rideout, false);
    }

    private static Report report(Score others, Score rideout, boolean mayRefuse) {
        var scores = Map.of(Contender.PLAIN, others, Contender.BLIND_RETRY, others, Contender.RIDEOUT, rideout);
        return new Report(
                "H2",
                Workload.KEYS,
                16,
                List.of(new Report.FaultResult(FaultKind.CRASH, "a crash", scores, mayRefuse)),
                Map.of());
    }

    private static String text(Report report) {
        var out = new StringWriter();
        TextReport.print(report, new PrintWriter(out));
        return out.toString();
    }

    @Test
    void harmToTheOthersDoesNotFailTheDrill() {
        Report report = report(score(new Audit(1, 2, 3, 4), FIRED), CLEAN);

        assertThat(report.problems()).isEmpty();
        assertThat(text(report)).containsPattern("wrong data +4 +4 +0").contains("PASSED");
    }

    @Test
    void anyHarmToRideoutFailsIt() {
        Map.of(
                        "lost: 1", score(new Audit(1, 0, 0, 0), FIRED),
                        "doubled: 1", score(new Audit(0, 1, 0, 0), FIRED),
                        "failed but applied: 1", score(new Audit(0, 0, 1, 0), FIRED),
                        "wrong data: 2", score(new Audit(0, 0, 0, 2), FIRED),
                        "wrong data: 1", answered(tally -> tally.succeeded(tally.start(), false, 0)),
                        "errors: 1", answered(tally -> tally.failed(tally.start(), new SQLException(), 0)),
                        "hung: 1", answered(Tally::start))
                .forEach((flaw, score) -> assertThat(text(report(CLEAN, score)))
                        .contains("FAILED: Rideout is not clean under crash (" + flaw + ")")
                        .doesNotContain("PASSED"));
    }

    @Test
    void onlyA40001ForAKeyThatCannotBeKeptIsAllowed() {
        Score refused = answered(tally -> tally.failed(tally.start(), new SQLException("", "40001"), 0));
        Score unknown = answered(tally -> tally.failed(tally.start(), new SQLException("", "08007"), 0));

        assertThat(text(report(CLEAN, refused, true))).contains("PASSED: Rideout refused 1 with 40001");
        assertThat(report(CLEAN, refused, false).problems()).hasSize(1);
        assertThat(report(CLEAN, unknown, true).problems()).hasSize(1);
    }

    @Test
    void neverResumingFailsIt() {
        var downtime = new Downtime(Duration.ofSeconds(3), 9, Optional.empty());
        Score stuck = score(NO_HARM, new Impact(1, true, Optional.of(downtime)));
        Report report = report(stuck, stuck);

        assertThat(report.problems()).singleElement().asString().contains("never resumed");
        assertThat(text(report)).containsPattern("time to resume( +never){3}");
        assertThat(JsonReport.of(report).at("/faults/0/rideout/resume_ms").isNull())
                .isTrue();
    }

    @Test
    void aFaultThatFellShortForAnyContenderFailsIt() {
        Report report = report(score(NO_HARM, Impact.of(49, 50)), CLEAN);

        assertThat(report.problems()).hasSize(2).allMatch(problem -> problem.contains("did not fire"));
        assertThat(JsonReport.of(report).get("passed").asBoolean()).isFalse();
    }
}
