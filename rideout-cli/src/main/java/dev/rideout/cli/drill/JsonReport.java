package dev.rideout.cli.drill;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;

/** A report for scripts. Its field names are a contract, so they are spelled out here and not derived. */
final class JsonReport {
    private JsonReport() {}

    static ObjectNode of(Report report) {
        ObjectNode json = JsonNodeFactory.instance.objectNode();
        json.put("database", report.database());
        json.put("workload", report.workload().toString());
        json.put("threads", report.threads());
        json.put("passed", report.problems().isEmpty());
        report.problems().forEach(json.putArray("problems")::add);
        ObjectNode skipped = json.putObject("skipped");
        report.skipped().forEach((kind, reason) -> skipped.put(kind.toString(), reason));
        ArrayNode faults = json.putArray("faults");
        report.faults().forEach(fault -> describe(fault, faults.addObject()));
        ObjectNode totals = json.putObject("totals");
        for (Contender contender : Contender.values()) {
            ObjectNode total = totals.putObject(contender.key());
            for (Count count : Count.values()) {
                total.put(count.key(), report.total(count, contender));
            }
        }
        return json;
    }

    private static void describe(Report.FaultResult fault, ObjectNode json) {
        json.put("fault", fault.kind().toString());
        json.put("description", fault.description());
        json.put("allowed_refusals", fault.refusals());
        fault.of(Contender.RIDEOUT)
                .impact()
                .downtime()
                .ifPresent(downtime -> json.put("down_ms", downtime.length().toMillis()));
        fault.scores().forEach((contender, score) -> describe(score, json.putObject(contender.key())));
    }

    private static void describe(Score score, ObjectNode json) {
        for (Count count : Count.values()) {
            json.put(count.key(), count.in(score));
        }
        score.answers().causes().forEach(json.putObject("errors_by_cause")::put);
        json.put("slowest_ms", score.answers().slowestNanos() / 1_000_000);
        json.put("fired", score.impact().fired());
        json.put("strikes", score.impact().strikes());
        score.impact().downtime().ifPresent(downtime -> {
            json.put("connection_attempts", downtime.connectionAttempts());
            json.putNull("resume_ms");
            downtime.resume().ifPresent(time -> json.put("resume_ms", time.toMillis()));
        });
    }
}
