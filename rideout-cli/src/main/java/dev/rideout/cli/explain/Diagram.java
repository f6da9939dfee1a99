package dev.rideout.cli.explain;

import dev.rideout.Policy;
import dev.rideout.spi.Settings;
import java.util.ArrayList;
import java.util.List;

/**
 * An explanation as a Mermaid flowchart of one call. A step that the settings turn off is not drawn. Labels hold only
 * values that the policy has checked and respelled, so none needs escaping.
 */
final class Diagram {
    private final Explanation explanation;
    private final Policy policy;
    private final List<String> lines = new ArrayList<>();

    private Diagram(Explanation explanation) {
        this.explanation = explanation;
        policy = explanation.policy();
    }

    static List<String> of(Explanation explanation) {
        var diagram = new Diagram(explanation);
        diagram.lines.add("flowchart TD");
        diagram.admission();
        diagram.retry();
        if (explanation.database()) {
            diagram.reconnect();
        } else {
            diagram.trials();
        }
        return diagram.lines;
    }

    private void admission() {
        boolean database = explanation.database();
        end("start", database ? "Statement" : "Call");
        question("circuit", "Circuit open?");
        step(
                "run",
                "Run it"
                        + policy.attemptTimeout()
                                .map(limit -> ", for up to " + Settings.text(limit))
                                .orElse(""));
        end("done", "Result");
        end("rejected", database ? "SQLState 58000: nothing committed" : "Rejected: never sent");
        end("failed", database ? "The driver's own error" : "The call's own error");
        edge("start", "", "circuit");
        edge("circuit", "yes", "rejected");
        if (policy.maxConcurrent().isPresent()) {
            step(
                    "bulkhead",
                    "Bulkhead: " + explanation.setting("max-concurrent") + " at once, "
                            + explanation.setting("max-waiting") + " waiting");
            edge("circuit", "no", "bulkhead");
            edge("bulkhead", "its turn", "run");
            edge("bulkhead", "shed, or no turn in " + explanation.setting("deadline"), "rejected");
        } else {
            edge("circuit", "no", "run");
        }
        edge("run", "success", "done");
    }

    private void retry() {
        if (policy.maxAttempts() == 1) {
            edge("run", "an error, with no retry", "failed");
            return;
        }
        question(
                "again",
                "Under " + policy.maxAttempts() + " attempts,<br/>and within " + explanation.setting("deadline") + "?");
        step("backoff", "Wait " + explanation.retries().summary() + "<br/>(" + explanation.spread("") + ")");
        edge("run", "any other error", "failed");
        edge(
                "run",
                explanation.database()
                        ? "deadlock, lock timeout or serialization<br/>failure, in autocommit"
                        : "transient failure, safe to repeat",
                "again");
        edge(
                "again",
                policy.retryBudget().isPresent()
                        ? "yes, and within the " + explanation.setting("retry-budget") + " budget"
                        : "yes",
                "backoff");
        edge("again", "no", "failed");
        edge("backoff", "", "circuit");
    }

    private void reconnect() {
        step(
                "probe",
                "Callers wait. One prober tries after<br/>"
                        + explanation.probes().summary() + "<br/>(" + explanation.spread("reconnect.") + ")");
        step("open", "Circuit opens: alert, fail fast, probe on");
        step("ramp", "Ramp up");
        question("settle", "Settle any COMMIT,<br/>then replay");
        end("refused", "SQLState 40001: nothing committed, run it again");
        end("unknown", "SQLState 08007: unknown, ask rideout outcome");
        edge("run", "connection lost", "probe");
        edge("probe", "server is back", "ramp");
        edge("probe", "down for " + Settings.text(policy.opensAfter()), "open");
        edge("probe", "waited " + explanation.setting("deadline"), "rejected");
        edge("probe", "gave up with a COMMIT unsettled", "unknown");
        edge("open", "waiting callers", "rejected");
        edge("open", "server is back", "ramp");
        edge("ramp", "", "settle");
        edge("settle", "had committed, or replay matches", "done");
        edge("settle", "replay differs or is not allowed", "refused");
    }

    private void trials() {
        step("open", "Circuit opens: alert, fail fast");
        step("trial", "Trial call");
        step("ramp", "Ramp up, then close");
        edge("run", explanation.openingRule(), "open");
        edge(
                "open",
                "after up to " + explanation.setting("half-open-after") + ", doubling to "
                        + Settings.text(policy.halfOpen().maxDelay()),
                "trial");
        edge("trial", "fails", "open");
        edge("trial", "succeeds", "ramp");
    }

    private void step(String id, String label) {
        lines.add("    " + id + "[\"" + label + "\"]");
    }

    private void question(String id, String label) {
        lines.add("    " + id + "{\"" + label + "\"}");
    }

    private void end(String id, String label) {
        lines.add("    " + id + "([\"" + label + "\"])");
    }

    private void edge(String from, String label, String to) {
        lines.add("    " + from + " -->" + (label.isEmpty() ? "" : "|\"" + label + "\"|") + " " + to);
    }
}
