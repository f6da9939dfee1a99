package dev.rideout.simulator.report;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
import java.util.Locale;

/** A report for scripts. */
final class Data {
    private Data() {}

    static ObjectNode of(Ledger ledger, List<Finding> findings) {
        ObjectNode json = JsonNodeFactory.instance.objectNode();
        json.put("files", ledger.files)
                .put("events", ledger.events)
                .put("skipped_lines", ledger.damaged + ledger.oversized)
                .put("dropped_events", ledger.dropped)
                .put("outages_left_out", ledger.outagesLeftOut);
        Overview.notes(ledger).forEach(json.putArray("notes")::add);
        ArrayNode outages = json.putArray("outages");
        findings.forEach(finding -> outage(finding, outages.addObject()));
        tally(ledger.unlisted, json.putObject("in_outages_left_out"));
        ArrayNode between = json.putArray("while_closed");
        ledger.histories.values().stream()
                .filter(history -> !history.between.isEmpty())
                .forEach(history -> tally(history.between, between.addObject().put("dependency", history.dependency)));
        return json;
    }

    private static void outage(Finding finding, ObjectNode json) {
        Outage outage = finding.outage();
        json.put("dependency", outage.dependency)
                .put("began", Words.instant(outage.began).toString())
                .put("start_seen", outage.startSeen)
                .put("ended", outage.isOver() ? Words.instant(outage.last).toString() : null)
                .put("state", outage.closing.state())
                .put("length_ms", millis(outage.length()))
                .put("accounts", outage.circuits)
                .put("opened", outage.opened)
                .put("forced", outage.forced)
                .put("tries", outage.tries)
                .put("relapses", outage.relapses)
                .put("peak_waiting", outage.peakWaiting);
        Story.caveats(finding).forEach(json.putArray("notes")::add);
        tally(outage.tally, json);
        Recovery recovery = finding.recovery();
        if (recovery != null) {
            ObjectNode parts = json.putObject("recovery");
            range(recovery.server(), parts.putObject("server_ms"));
            range(recovery.backoff(), parts.putObject("backoff_ms"));
            parts.put("last_try_ms", millis(recovery.lastTry()))
                    .put("resumed_after_ms", millis(recovery.resumedAfter()))
                    .put("ramp_ms", millis(recovery.ramp()));
        }
        if (finding.comparison() == null) {
            json.put("not_compared", finding.uncompared());
        } else {
            comparison(finding.comparison(), json);
        }
    }

    private static void comparison(Comparison comparison, ObjectNode json) {
        ArrayNode options = json.putArray("what_if");
        for (Comparison.Option option : comparison.options()) {
            ObjectNode row = options.addObject().put("name", option.name()).put("runs", comparison.runs());
            range(option.resumedRange(), row.putObject("delay_ms").put("mean", millis(option.resumed())));
            row.put("tries", option.tries())
                    .put("runs_opened", option.opened())
                    .put("failing_ms", millis(option.failing()));
        }
        ObjectNode advice = json.putObject("recommendation").put("text", Story.advice(comparison));
        ObjectNode settings = advice.putObject("settings");
        Comparison.Option better = comparison.better();
        if (better != null) {
            better.changes().forEach(settings::put);
            advice.put("name", better.name());
            if (comparison.setup().isJdbc()) {
                advice.put("url", better.asUrl());
            }
        }
    }

    private static void tally(Tally tally, ObjectNode json) {
        ObjectNode counts = json.putObject("counts");
        for (Tally.What what : Tally.What.values()) {
            counts.put(name(what), tally.count(what));
        }
        ArrayNode causes = json.putArray("causes");
        tally.rows()
                .forEach(row -> causes.addObject()
                        .put("what", name(row.what()))
                        .put("cause", row.cause())
                        .put("count", row.count()));
    }

    private static String name(Tally.What what) {
        return what.name().toLowerCase(Locale.ROOT);
    }

    private static void range(Recovery.Range range, ObjectNode json) {
        json.put("least", millis(range.least())).put("most", millis(range.most()));
    }

    private static long millis(long micros) {
        return (micros + 500) / 1000;
    }
}
