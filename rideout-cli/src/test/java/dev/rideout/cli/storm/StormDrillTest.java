package dev.rideout.cli.storm;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.rideout.Policy;
import dev.rideout.cli.Run;
import dev.rideout.cli.command.Terminal;
import dev.rideout.simulator.page.Browser;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StormDrillTest {
    private static Run run(Plan plan, boolean json, Optional<Path> html) {
        var out = new StringWriter();
        var err = new StringWriter();
        var terminal = new Terminal(new PrintWriter(out), new PrintWriter(err), Map.of(), prompt -> Optional.empty());
        int exit = StormDrill.run(plan, terminal, Policy.defaults(), json, html);
        return new Run(exit, out.toString(), err.toString());
    }

    /** A run of 38 s whose goodput is nil until the given second, and full from there. */
    private static Score score(int steadyFrom, int sent, int crashes) {
        List<Integer> good =
                IntStream.range(0, 38).mapToObj(s -> s < steadyFrom ? 0 : 100).toList();
        return new Score(Collections.nCopies(38, 100), good, good, sent, crashes);
    }

    private static Report report(Plan plan, Score rideout, double late) {
        Score down = score(38, 3800, 0);
        return new Report(
                plan, Map.of(Contender.NO_RETRY, down, Contender.RESILIENCE4J, down, Contender.RIDEOUT, rideout), late);
    }

    @Test
    void aServiceThatNeverLeavesItsStallFailsTheDrill(@TempDir Path folder) throws Exception {
        Path page = folder.resolve("storm.html");
        Run run = run(new Plan(4, 20, 30, 4, new Plan.Stall(0, 60)), true, Optional.of(page))
                .exited(1);

        JsonNode totals = run.json().get("totals");
        assertThat(totals.fieldNames()).toIterable().containsExactly("no_retry", "resilience4j", "rideout");
        assertThat(totals).allSatisfy(total -> {
            assertThat(total.get("sent").asInt()).isPositive();
            assertThat(total.get("offered")).isEqualTo(totals.at("/rideout/offered"));
            assertThat(total.get("goodput").asDouble()).isZero();
            assertThat(total.get("seconds_to_95").isNull()).isTrue();
        });
        assertThat(totals.at("/resilience4j/sent").asInt())
                .isGreaterThan(totals.at("/no_retry/sent").asInt());
        assertThat(run.json().get("problems").toString()).contains("did not get to 95%");
        assertThat(run.err()).contains("0 s  goodput:");
        try (Browser browser = Browser.start()) {
            assertThat(browser.open(page).text())
                    .contains("The storm drill failed", "did not get to 95%", "Resilience4j", "stalled");
            assertThat(browser.plotsDrawn()).isEqualTo(2);
            assertThat(browser.consoleErrors()).isEmpty();
        }
    }

    @Test
    void aFloodCrashesEachContendersColdService() {
        // Long enough to get a rehearsal. Without one, a busy machine spends the whole run loading classes.
        Run run = run(new Plan(4, 40, 50, 4, new Plan.Cold(1, 1500, 3, 60)), false, Optional.empty());

        assertThat(run.out()).containsPattern("no retry +Resilience4j +Rideout").containsPattern("crashes +1 +1 +1");
    }

    @Test
    void workQueuedInAStallIsDoneInOrderAfterIt() {
        var backlog = new Backlog(new Plan(1, 1, 10, 20, new Plan.Stall(1, 11)));
        long tenth = Plan.SECOND / 10;

        assertThat(List.of(backlog.arrive(0), backlog.arrive(20 * tenth), backlog.arrive(30 * tenth)))
                .containsExactly(
                        new Backlog.Served(tenth), new Backlog.Served(111 * tenth), new Backlog.Served(112 * tenth));
    }

    @Test
    void aColdServiceWarmsAsItServesAndACrashMakesItColdAgain() {
        var backlog = new Backlog(new Plan(1, 1, 10, 20, new Plan.Cold(1, 1, 2, 3)));

        assertThat(backlog.arrive(0)).isEqualTo(new Backlog.Served(Plan.SECOND));
        assertThat(backlog.arrive(0)).isEqualTo(new Backlog.Served(Plan.SECOND * 11 / 10));
        assertThat(backlog.arrive(0)).isEqualTo(new Backlog.Crashed());
        assertThat(backlog.arrive(3 * Plan.SECOND - 1)).isEqualTo(new Backlog.Restarting());
        assertThat(backlog.arrive(3 * Plan.SECOND)).isEqualTo(new Backlog.Served(4 * Plan.SECOND));
    }

    @Test
    void aRunThatJustMeetsEveryTargetPasses() {
        assertThat(report(Plan.STALL, score(28, 4560, 0), 0.01).problems()).isEmpty();
        assertThat(report(Plan.COLD, score(33, 4560, 1), 0).problems()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "29, 3800, 0, 0, more than 15 s",
        "34, 3800, 0, 0, stay there",
        "20, 4561, 0, 0, 1.2 times",
        "20, 3800, 2, 0, crashed the service again",
        "20, 3800, 0, 0.02, fell behind"
    })
    void eachMissedTargetIsNamed(int steadyFrom, int sent, int crashes, double late, String problem) {
        assertThat(report(Plan.STALL, score(steadyFrom, sent, crashes), late).problems())
                .singleElement()
                .asString()
                .contains(problem);
    }

    @ParameterizedTest
    @CsvSource({
        "drill --scenario gale, database or storm",
        "drill --cold, needs --scenario storm",
        "drill --scenario storm --threads 4, --threads doesn't apply",
        "drill --scenario storm --journal j, --journal doesn't apply",
        "drill --scenario storm --html no/such/page.html, its folder doesn't exist",
        "drill --scenario storm --set max-atempts=2, Did you mean max-attempts"
    })
    void badUsageIsRefusedBeforeAnythingStarts(String line, String message) {
        assertThat(Run.of(line.split(" ", -1)).refusal()).contains(message);
    }
}
