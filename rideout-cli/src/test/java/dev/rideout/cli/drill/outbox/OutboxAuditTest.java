package dev.rideout.cli.drill.outbox;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.cli.drill.outbox.Audit.Row;
import dev.rideout.cli.drill.outbox.Kill.Victim;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Each kind of violation, from the arrivals to the verdict. The key of the message "a1" is a, and its turn 1. */
class OutboxAuditTest {
    private static final List<Row> ROWS = List.of(
            new Row("a1", 1, 1), new Row("a2", 1, 2), new Row("a4", 1, 4), new Row("b1", 2, 1), new Row("b2", 2, 2));
    private static final String ALL = "a1 a2 a4 b1 b2";

    private final List<Kill> kills = new ArrayList<>(
            List.of(kill(Victim.RELAY, 1, 100), kill(Victim.BROKER, 12, 100), kill(Victim.DATABASE, 30, 2000)));
    private Set<String> confirmed = Set.of("a1", "a2", "a4", "b1");
    private long deadLetters;
    private Optional<String> stall = Optional.empty();

    @Test
    void keysMayInterleaveAndAnOldMessageMayComeAgain() {
        OutboxReport report = report("b1 a1 a2 b2 a4 a1 b1");

        assertThat(report.problems()).isEmpty();
        assertThat(report.json().at("/totals/duplicates")).hasToString("2");
        assertThat(text(report)).contains("PASSED").containsPattern("duplicates \\(at most 10\\) +2 +0 +0");
    }

    @Test
    void aDuplicateDoesNotMakeUpForALostMessage() {
        OutboxReport report = report("a1 a1 a4 b1 b2");

        assertThat(report.problems()).containsExactly("Committed messages that never arrived: 1.");
        assertThat(report.passed()).isFalse();
        assertThat(report.json().get("correct")).hasToString("false");
        assertThat(text(report)).contains("FAILED: Committed").doesNotContain("PASSED");
    }

    @Test
    void aMessageIsOwedEvenIfItsProducerNeverLearnedOfTheCommit() {
        assertThat(report("a1 a2 a4 b1").json().at("/totals/lost")).hasToString("1");
    }

    @Test
    void catchesAMessageFromARolledBackTransaction() {
        assertThat(report("a1 a2 a3 a4 b1 b2").problems())
                .containsExactly("Messages that arrived from transactions that did not commit: 1.");
    }

    @Test
    void catchesEveryMessageThatWasOvertakenEvenIfAllComeAgainInOrder() {
        assertThat(report("a4 a1 a2 " + ALL).problems())
                .containsExactly("Messages that first arrived after a later one of their key: 2.");
    }

    @Test
    void catchesACommitThatVanishedWithItsMessage() {
        confirmed = Set.of("a1", "c1");

        assertThat(report(ALL).problems()).containsExactly("Commits that the database confirmed and then lost: 1.");
    }

    @Test
    void holdsEachFaultToTheBoundByItself() {
        // Places 5 to 11 are the relay's, and those from 12 on the broker's.
        assertThat(report(ALL + " a1".repeat(7 + 10)).problems()).isEmpty();
        assertThat(report(ALL + " a1".repeat(7 + 11)).problems())
                .singleElement()
                .asString()
                .startsWith("Killing the broker caused 11 duplicates");
    }

    @Test
    void noDuplicateFallsOutsideEveryFault() {
        kills.set(0, kill(Victim.RELAY, 10, 100));

        assertThat(report(ALL + " a1".repeat(40)).json().get("faults").findValuesAsText("duplicates"))
                .containsExactly("7", "18", "15");
    }

    @Test
    void catchesADeadLetter() {
        deadLetters = 1;

        assertThat(report(ALL).problems()).containsExactly("Dead letters: 1.");
    }

    @Test
    void aSlowReturnFailsTheDrillThoughTheDataIsCorrect() {
        kills.set(1, kill(Victim.BROKER, 12, 2001));
        OutboxReport report = report(ALL);

        assertThat(report.problems()).singleElement().asString().contains("2001 ms after the broker returned");
        assertThat(report.json().get("correct")).hasToString("true");
        assertThat(report.json().get("resumed_in_time")).hasToString("false");
        assertThat(report.json().at("/faults/1/resume_from_spawn_ms")).hasToString("3001");
    }

    @Test
    void aFaultThatDidNotFireFailsTheDrill() {
        kills.set(0, new Kill(Victim.RELAY, 1, false, 40, 5, Duration.ZERO, Duration.ZERO));
        kills.set(1, new Kill(Victim.BROKER, 12, true, 0, 5, Duration.ZERO, Duration.ZERO));
        kills.remove(2);

        assertThat(report(ALL).problems()).hasSize(3).allMatch(problem -> problem.contains("was not killed"));
    }

    @Test
    void aDrillThatStalledFailsAndSaysWhy() {
        kills.clear();
        stall = Optional.of("The relay ended by itself.");

        assertThat(text(report(ALL))).contains("FAILED: The relay ended by itself.");
    }

    private OutboxReport report(String arrivals) {
        Audit audit = Audit.of(ROWS, confirmed, List.of(arrivals.split(" ")));
        return new OutboxReport("H2", "Kafka", new Producers.Tally(4, 1, 1, 1), kills, audit, deadLetters, stall);
    }

    private static Kill kill(Victim victim, long arrivalsBefore, long resumeMillis) {
        return new Kill(victim, arrivalsBefore, true, 40, 5, Duration.ofSeconds(1), Duration.ofMillis(resumeMillis));
    }

    private static String text(OutboxReport report) {
        var text = new StringWriter();
        report.print(new PrintWriter(text));
        return text.toString();
    }
}
