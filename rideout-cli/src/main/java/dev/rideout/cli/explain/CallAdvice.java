package dev.rideout.cli.explain;

import static dev.rideout.cli.command.Terminal.count;
import static dev.rideout.spi.Settings.text;

import dev.rideout.Policy;
import java.util.ArrayList;
import java.util.List;

/** What a runbook says of a {@code Dependency} or a wrapped HTTP client. */
record CallAdvice(Explanation explanation) implements Advice {
    @Override
    public String summary() {
        return "A call gets up to " + count(policy().maxAttempts(), "attempt") + " within "
                + explanation.setting("deadline")
                + ". The circuit opens on " + explanation.openingRule()
                + ": an alert fires, and calls fail at once. They resume by themselves when the server is back, so"
                + " **don't restart the application**.";
    }

    @Override
    public List<String> flow() {
        var flow = new ArrayList<String>();
        flow.add("**Retry.** " + (policy().maxAttempts() == 1 ? "Off." : retried()));
        flow.add(
                "**Circuit.** "
                        + (http()
                                ? "Each origin has its own, in each process. It refuses only the routes that are failing, unless the origin has stopped answering."
                                : "Each process has its own.")
                        + (policy().openAtFailureRate().isPresent()
                                ? " The failure rate counts once the last 10s hold 20 attempts."
                                : "")
                        + policy().slowCall()
                                .map(slow -> " An attempt slower than " + text(slow) + " counts as a failure.")
                                .orElse("")
                        + " During a trial, other calls fail at once. During the ramp they wait, or are shed if the server is slow.");
        flow.add("**Bulkhead.** "
                + (policy().maxConcurrent().isPresent()
                        ? "It admits " + explanation.setting("max-concurrent") + " at once, with "
                                + explanation.setting("max-waiting") + " in line."
                        : "Off, as `max-concurrent` is not set."));
        if (!http()) {
            flow.add(
                    "**Reconnect.** If the code gives the dependency a probe, there are no trial calls. After a failure to connect,"
                            + " callers wait while one prober tries after "
                            + explanation.probes().summary() + " ("
                            + explanation.spread("reconnect.") + "), and the circuit opens after "
                            + text(policy().opensAfter()) + ".");
        }
        return flow;
    }

    private String retried() {
        return http()
                ? "A failure to connect is retried. A reset, a timeout, 408, 429, 502, 503 and 504 are retried only for GET, HEAD,"
                        + " OPTIONS, TRACE, PUT, DELETE and requests with an `Idempotency-Key`, no sooner than `Retry-After`."
                        + " After a timeout or a 504, PUT and DELETE need the key too."
                        + " A body that can be sent only once, and a response marked `Rideout-Retried`, are never retried."
                : "`call` retries only what was provably never applied, such as a failure to connect. `callIdempotent` retries"
                        + " any transient failure. Neither retries what a nested call has retried already.";
    }

    @Override
    public List<String> beyondTheDeadline() {
        return http()
                ? List.of(
                        "The deadline never cuts a first attempt, an upload or a download. Without `attempt-timeout` or a timeout of its own, a request waits for a silent server for ever.",
                        "Unless you set `deadline`, it doesn't cut the retry of a request that has its own timeout, or of a write without a key.",
                        "A JDK request's own `timeout` takes the place of `attempt-timeout`.")
                : List.of(
                        "A blocking attempt is never interrupted. The bounds hold for it only if the code gives `Dependency.timeLeft()`"
                                + " to its client as the timeout. An async attempt is cancelled only by `attempt-timeout` or a `deadline` that you set.",
                        "A wait for a prober counts as a wait in line.");
    }

    @Override
    public List<List<String>> errors() {
        String wrapper = http() ? "`NotSentException`, caused by " : "";
        String unsent = "Nothing was sent.";
        return List.of(
                List.of(
                        wrapper + "`CircuitOpenException`",
                        "The circuit is open, or a trial is under way.",
                        unsent,
                        "Bring the server back, and try again later."),
                List.of(
                        wrapper + "`ShedException`",
                        "Too many callers were waiting.",
                        unsent,
                        "Try again later. Unless the server is recovering, raise `max-concurrent` or `max-waiting`."),
                List.of(
                        wrapper + "`DeadlineExceededException`",
                        "The call's turn didn't come within " + explanation.setting("deadline")
                                + ", or within an enclosing call's deadline.",
                        unsent,
                        "Try again later, and find out what holds up the calls ahead."),
                http()
                        ? List.of(
                                "A response such as 503",
                                "It was not retried, or it answered the last attempt.",
                                "The server may have acted on it.",
                                "Read the status, and check before you repeat a write.")
                        : List.of(
                                "`WaitInterruptedException`",
                                "The thread was interrupted in line.",
                                unsent,
                                "Nothing, if the process is shutting down."),
                List.of(
                        "The client's own exception",
                        "The last attempt failed. The log line `gave up` says why no other followed.",
                        "**May have been applied**, unless every attempt failed to connect.",
                        "Check before you repeat work that is not idempotent."));
    }

    @Override
    public List<List<String>> alerts() {
        return List.of(
                List.of(
                        "`CIRCUIT_OPENED`",
                        "Too many attempts failed. The message names the last failure.",
                        "Check the server, and the network to it."),
                List.of(
                        "`RECOVERED`",
                        "The circuit has closed again.",
                        "Check the writes that may have been applied."));
    }

    @Override
    public String forcing() {
        return "If the code adds the listener `JmxCircuits`, open the MBean `dev.rideout:type=Circuit` in a client such as `jconsole`. "
                + (http()
                        ? "Code finds an origin's circuit through the listener `Circuits`."
                        : "Code has `Dependency.circuit()`.");
    }

    private boolean http() {
        return explanation.subject() == Subject.HTTP;
    }

    private Policy policy() {
        return explanation.policy();
    }
}
