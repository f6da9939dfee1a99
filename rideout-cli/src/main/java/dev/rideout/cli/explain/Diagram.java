package dev.rideout.cli.explain;

import dev.rideout.Policy;
import dev.rideout.spi.Settings;
import java.util.ArrayList;
import java.util.List;

/**
 * An explanation as a Mermaid flowchart of one call. A step that the settings turn off is not drawn. Labels hold only
 * numbers and values that have been checked and respelled, never a name or a path, so none needs escaping.
 */
final class Diagram {
    private final Explanation explanation;
    private final Policy policy;
    private final String deadline;
    private final List<String> lines = new ArrayList<>();

    private Diagram(Explanation explanation) {
        this.explanation = explanation;
        policy = explanation.policy();
        deadline = explanation.setting("deadline");
    }

    static List<String> of(Explanation explanation) {
        var diagram = new Diagram(explanation);
        diagram.lines.add("flowchart TD");
        if (explanation.database()) {
            diagram.query();
            diagram.reconnect();
            diagram.answers();
            diagram.retry("deadlock, lock timeout\nor serialization failure,\nin autocommit", "run");
        } else {
            diagram.call();
            diagram.retry("transient failure,\nsafe to repeat", "circuit");
            diagram.trials();
        }
        // Both colours are given, so that the ends read the same in a light and a dark theme.
        diagram.lines.add("    classDef good fill:#d4edda,stroke:#2e7d32,color:#102a13");
        diagram.lines.add("    classDef bad fill:#f8d7da,stroke:#b3261e,color:#3b0d0c");
        return diagram.lines;
    }

    /** A working connection never asks the circuit. */
    private void query() {
        end("start", "Query", "");
        question("check", "Connection alive?");
        step("run", "Run the query");
        if (policy.maxConcurrent().isPresent() || policy.maxWaiting().isPresent()) {
            step(
                    "bulkhead",
                    "Bulkhead: "
                            + (policy.maxConcurrent().isPresent()
                                    ? explanation.setting("max-concurrent") + " at once"
                                    : "the pool")
                            + (policy.maxWaiting().isPresent()
                                    ? ",\n" + explanation.setting("max-waiting") + " waiting"
                                    : "")
                            + "\n(with Database only)");
            end("shed", "SQLState 58000:\nnever sent", "bad");
            edge("start", "", "bulkhead");
            edge("bulkhead", "its turn", "check");
            edge("bulkhead", "shed, or no turn in " + deadline, "shed");
        } else {
            edge("start", "", "check");
        }
        edge("check", "yes", "run");
    }

    private void reconnect() {
        question("circuit", "Circuit open?");
        step("connect", "Reconnect");
        step(
                "probe",
                "Backoff: "
                        + (policy.maxWaiting().isPresent()
                                ? "up to " + explanation.setting("max-waiting") + " wait"
                                : "callers wait")
                        + ".\nOne prober tries after\n" + explanation.probes().summary() + "\n("
                        + explanation.spread("reconnect.") + ")");
        step("open", "Circuit opens: alert,\nfail fast, probe on");
        step("ramp", "Ramp up, from\n2 connects at a time");
        question("settle", "Settle any COMMIT,\nrestore state, replay");
        end("resumed", "Carry on: applied once", "good");
        end("rejected", "SQLState 58000:\nnothing committed\n(08007 if in doubt)", "bad");
        end("refused", "SQLState 40001:\nnothing committed,\nrun it again", "bad");
        end("unknown", "SQLState 08007:\noutcome unknown.\n08006: state is gone", "bad");
        int replicas = explanation.driver().replicas().size();
        String lost = replicas == 0 ? "circuit" : "replica";
        if (replicas > 0) {
            String lag = Settings.text(
                    Settings.duration("max-replica-lag", explanation.driver().value("max-replica-lag")));
            question(
                    "replica",
                    "Read-only work,\nprimary away, and\na replica (of " + replicas + ")\nwithin " + lag + "?");
            end("stale", "Result from a replica", "good");
            edge("replica", "yes", "stale");
            edge("replica", "no", "circuit");
        }
        edge("check", "no", lost);
        edge("run", "connection lost", lost);
        edge("circuit", "no", "connect");
        edge("circuit", "yes", "rejected");
        edge("connect", "connected", "settle");
        edge("connect", "server is away", "probe");
        edge("probe", "server is back", "ramp");
        edge("probe", "down for " + Settings.text(policy.opensAfter()), "open");
        edge("probe", "waited " + deadline + (policy.maxWaiting().isPresent() ? ",\nor shed" : ""), "rejected");
        edge("open", "waiting callers", "rejected");
        edge("ramp", "", "settle");
        edge("settle", "had committed, or\nreplay matches", "resumed");
        edge("settle", "replay differs or\nis not allowed", "refused");
        edge("settle", "can't be proved\nor rebuilt", "unknown");
    }

    /** Declared after the reconnect, which Mermaid then lays out to their left. */
    private void answers() {
        end("done", "Result", "good");
        end("failed", "The vendor's own error", "bad");
        edge("run", "success", "done");
    }

    private void call() {
        boolean http = explanation.subject() == Subject.HTTP;
        end("start", http ? "Request" : "Call", "");
        question("circuit", "Circuit open?");
        step(
                "run",
                "Run it"
                        + explanation
                                .attemptTimeout()
                                .map(limit -> ", for up to " + Settings.text(limit))
                                .orElse(""));
        end("done", http ? "Response" : "Result", "good");
        end("rejected", (http ? "NotSentException" : "RejectedException") + "\n(on a retry: the\nlast failure)", "bad");
        end("failed", http ? "The last response\nor error" : "The call's own error", "bad");
        edge("start", "", "circuit");
        edge("circuit", "yes", "rejected");
        if (policy.maxConcurrent().isPresent()) {
            step(
                    "bulkhead",
                    "Bulkhead: " + explanation.setting("max-concurrent") + " at once,\n"
                            + explanation.setting("max-waiting") + " waiting.\nA retry keeps its place");
            edge("circuit", "no", "bulkhead");
            edge("bulkhead", "its turn", "run");
            end("shed", (http ? "NotSentException" : "RejectedException") + ":\nnever sent", "bad");
            edge("bulkhead", (policy.maxWaiting().isPresent() ? "shed, or " : "") + "no turn in " + deadline, "shed");
        } else {
            edge("circuit", "no", "run");
        }
        edge("run", "success", "done");
    }

    private void retry(String when, String next) {
        if (policy.maxAttempts() == 1) {
            edge("run", "an error, with no retry", "failed");
            return;
        }
        question(
                "again",
                "Retry?\nUnder " + policy.maxAttempts() + " attempts,\nwithin " + deadline
                        + (policy.retryBudget().isPresent()
                                ? " and\nthe " + explanation.setting("retry-budget") + " budget"
                                : ""));
        step("backoff", "Wait " + explanation.retries().summary() + "\n(" + explanation.spread("") + ")");
        edge("run", "any other error", "failed");
        edge("run", when, "again");
        edge("again", "yes", "backoff");
        // An end of its own, so that no arrow has to cross the reconnect's.
        end("spent", explanation.database() ? "The conflict's error" : "The last failure", "bad");
        edge("again", "no", "spent");
        edge("backoff", "", next);
    }

    private void trials() {
        step("open", "Circuit opens:\nalert, fail fast");
        step("trial", "Trial call");
        step("ramp", "Ramp up, then close");
        end("tally", "Meanwhile, across\nall callers", "");
        edge("tally", explanation.openingRule().replace(", or ", ", or\n").replace(" failing", "\nfailing"), "open");
        edge(
                "open",
                "after up to " + explanation.setting("half-open-after") + ",\ndoubling to "
                        + Settings.text(policy.halfOpen().maxDelay()),
                "trial");
        edge("trial", "fails", "open");
        edge("trial", "succeeds", "ramp");
    }

    private void step(String id, String label) {
        lines.add("    " + id + "[" + quoted(label) + "]");
    }

    /** A hexagon, since a diamond grows in both directions with its text. */
    private void question(String id, String label) {
        lines.add("    " + id + "{{" + quoted(label) + "}}");
    }

    private void end(String id, String label, String tone) {
        lines.add("    " + id + "([" + quoted(label) + "])" + (tone.isEmpty() ? "" : ":::" + tone));
    }

    private void edge(String from, String label, String to) {
        lines.add("    " + from + " -->" + (label.isEmpty() ? "" : "|" + quoted(label) + "|") + " " + to);
    }

    private static String quoted(String label) {
        return "\"" + label.replace("\n", "<br/>") + "\"";
    }
}
