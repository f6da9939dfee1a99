package dev.rideout.cli.drill;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.rideout.cli.Run;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The drill on a server of its own. The default one, on H2, is run through the jar. */
class DrillTest {
    @Test
    void onPostgresqlOnlyRideoutComesThroughEveryFaultClean() throws IOException {
        JsonNode report = Run.of("drill", "--db", "postgresql", "--outage", "1s", "--json")
                .exited(0)
                .json();

        JsonNode faults = report.get("faults");
        assertThat(faults.findValuesAsText("fault"))
                .containsExactly("restart", "crash", "reset", "lost-reply", "late-commit");
        for (JsonNode fault : faults) {
            assertThat(fault.at("/rideout/operations").asInt()).isPositive();
            assertThat(fault.at("/plain/errors").asInt()).isPositive();
            for (String harm : List.of("errors", "lost", "doubled", "failed_but_applied", "wrong_data", "hung")) {
                assertThat(fault.get("rideout").get(harm)).hasToString("0");
            }
        }
        for (JsonNode outage : List.of(faults.get(0), faults.get(1))) {
            assertThat(outage.get("down_ms").asInt()).isGreaterThanOrEqualTo(1000);
            assertThat(outage.at("/rideout/resume_ms").isInt()).isTrue();
            assertThat(outage.at("/rideout/connection_attempts").asInt()).isPositive();
        }
        for (JsonNode commits : List.of(faults.get(3), faults.get(4))) {
            assertThat(commits.findValuesAsText("strikes")).containsExactly("50", "50", "50");
            assertThat(commits.at("/plain/failed_but_applied").asInt()).isEqualTo(50);
            assertThat(commits.at("/blind_retry/doubled").asInt()).isEqualTo(50);
        }
    }

    @Test
    void aDeadlineShorterThanTheOutageFailsTheDrill() {
        Run run = Run.of("drill", "--fault", "restart", "--outage", "2s", "--threads", "4", "--set", "deadline=200ms");

        assertThat(run.exited(1).out())
                .contains("4 threads", "x 58000", "FAILED: Rideout is not clean under restart (errors: ")
                .containsPattern("lost +0 +0 +0");
    }
}
