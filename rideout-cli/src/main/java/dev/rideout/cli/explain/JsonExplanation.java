package dev.rideout.cli.explain;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.rideout.Policy;
import java.math.BigDecimal;
import java.time.Duration;

/** An explanation for scripts. */
final class JsonExplanation {
    private JsonExplanation() {}

    static ObjectNode of(Explanation explanation) {
        Policy policy = explanation.policy();
        ObjectNode json = JsonNodeFactory.instance.objectNode();
        json.put("for", explanation.subject().word());
        explanation.settings().forEach(json.putObject("settings")::put);
        json.put("deadline_ms", millis(policy.deadline()));
        describe(explanation.retries(), json.putObject("retry"))
                .put("max_attempts", policy.maxAttempts())
                .put("waits_within_deadline", explanation.retries().within(policy.deadline()));
        describe(explanation.probes(), json.putObject("reconnect")).put("opens_after_ms", millis(policy.opensAfter()));
        ObjectNode worst = json.putObject("worst_case");
        new WorstCase(explanation).bounds().forEach(bound -> worst.put(bound.id() + "_ms", millis(bound.most())));
        ArrayNode warnings = json.putArray("warnings");
        for (Warnings.Warning warning : Warnings.of(explanation)) {
            ObjectNode entry = warnings.addObject().put("code", warning.code()).put("message", warning.message());
            warning.keys().forEach(entry.putArray("keys")::add);
        }
        explanation.source().notes().forEach(json.putArray("notes")::add);
        return json;
    }

    private static ObjectNode describe(Schedule schedule, ObjectNode json) {
        ArrayNode waits = json.putArray("waits_ms");
        schedule.waits().forEach(wait -> waits.add(millis(wait)));
        return json.put("truncated", schedule.truncated());
    }

    /** Exact, where a long would drop fractions or overflow, and whole where the value is. */
    private static BigDecimal millis(Duration duration) {
        BigDecimal millis = BigDecimal.valueOf(duration.getSeconds(), -3)
                .add(BigDecimal.valueOf(duration.getNano(), 6))
                .stripTrailingZeros();
        return millis.setScale(Math.max(0, millis.scale()));
    }
}
