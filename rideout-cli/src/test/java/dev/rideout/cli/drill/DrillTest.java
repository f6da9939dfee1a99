package dev.rideout.cli.drill;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.rideout.cli.Run;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The drill on a server of its own. The default one, on H2, is run through the jar. */
class DrillTest {
    /** The restart comes after the failover, and so is the promoted standby's. */
    @Test
    void generatedKeysComeThroughABlackHoleAndAFailoverWhileTheOthersHang() throws IOException {
        JsonNode faults = Run.of(
                        "drill",
                        "--db=postgresql",
                        "--workload=keys",
                        "--fault=black-hole,failover,restart",
                        "--outage=300ms",
                        "--json")
                .exited(0)
                .json()
                .get("faults");

        assertThat(faults.at("/0/plain/hung").asInt()).isPositive();
        assertThat(faults.at("/0/blind_retry/hung").asInt()).isPositive();
        assertThat(faults.at("/0/rideout/errors")).hasToString("0");
        assertThat(faults.at("/1/plain/errors").asInt()).isPositive();
        assertThat(faults.at("/2/rideout/errors")).hasToString("0");
        for (JsonNode fault : faults) {
            assertThat(fault.at("/rideout/operations").asInt()).isPositive();
            assertThat(fault.at("/rideout/resume_ms").isInt()).isTrue();
            for (String harm : List.of("lost", "doubled", "failed_but_applied", "wrong_data", "hung")) {
                assertThat(fault.get("rideout").get(harm)).hasToString("0");
            }
        }
        for (JsonNode outage : List.of(faults.get(1), faults.get(2))) {
            assertThat(outage.get("down_ms").asInt()).isGreaterThanOrEqualTo(300);
            assertThat(outage.at("/rideout/connection_attempts").asInt()).isPositive();
        }
    }

    @Test
    void onMariadbRideoutComesThroughACrashAndAHostThatVanishes() {
        Run run = Run.of("drill", "--db=mariadb", "--fault=crash,vanish", "--outage=500ms");

        assertThat(run.exited(0).out())
                .contains("a private MariaDB", "no operation failed")
                .containsPattern("hung +[1-9]\\d* +[1-9]\\d* +0");
    }
}
