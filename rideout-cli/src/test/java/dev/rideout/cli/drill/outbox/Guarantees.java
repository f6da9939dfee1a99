package dev.rideout.cli.drill.outbox;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;

/** What every run must show, however slow the machine. */
final class Guarantees {
    private Guarantees() {}

    static void assertKept(JsonNode report) {
        System.out.println(report);
        assertThat(report.get("correct").asBoolean()).as("%s", report).isTrue();

        JsonNode faults = report.get("faults");
        assertThat(faults.findValuesAsText("killed")).containsExactly("relay", "broker", "database");
        for (JsonNode fault : faults) {
            assertThat(fault.get("fired").asBoolean()).isTrue();
            assertThat(fault.get("unacknowledged").asInt()).isGreaterThan(OutboxDrill.MAX_IN_FLIGHT);
            assertThat(fault.get("duplicates").asInt()).isLessThanOrEqualTo(OutboxDrill.MAX_IN_FLIGHT);
        }
        assertThat(faults.at("/0/committed_meanwhile").asInt()).isPositive();
        assertThat(faults.at("/1/committed_meanwhile").asInt()).isPositive();

        JsonNode totals = report.get("totals");
        for (String work : List.of("committed", "committed_late", "rolled_back")) {
            assertThat(totals.get(work).asInt()).as(work).isPositive();
        }
        for (String harm : List.of("lost", "lost_by_database", "from_rolled_back", "out_of_order", "dead_letters")) {
            assertThat(totals.get(harm)).as(harm).hasToString("0");
        }
        assertThat(totals.get("arrivals").asInt())
                .isEqualTo(totals.get("committed").asInt()
                        + totals.get("duplicates").asInt());
    }
}
