package dev.rideout.cli.explain;

import dev.rideout.Backoff;
import dev.rideout.Policy;
import dev.rideout.spi.Settings;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Upper bounds on a caller's wait, whatever the jitter draws. */
final class WorstCase {
    /** The core's limit on a probe where there is no attempt-timeout. */
    private static final Duration PROBE_TIMEOUT = Duration.ofSeconds(5);

    private static final int LONGEST_LIST = 100;

    /** @param id the name in JSON */
    record Bound(String id, String when, Duration most) {}

    private final Explanation explanation;
    private final Policy policy;

    WorstCase(Explanation explanation) {
        this.explanation = explanation;
        policy = explanation.policy();
    }

    /** The last is the worst of all. */
    List<Bound> bounds() {
        var bounds = new ArrayList<Bound>();
        if (explanation.database()) {
            bounds.add(new Bound(
                    "retries",
                    "An autocommit statement meets a deadlock at once, every time",
                    attempts(Duration.ZERO)));
            bounds.add(new Bound("refused", "The server refuses connections", untilOpen(Duration.ZERO)));
            bounds.add(new Bound(
                    "silent",
                    "The server is silent, and each probe takes its " + Settings.text(probeTimeout()),
                    untilOpen(probeTimeout())));
            bounds.add(new Bound("any", "The server comes and goes, or the ramp is slow", policy.deadline()));
        } else {
            bounds.add(new Bound("retries", "Every attempt fails at once", attempts(Duration.ZERO)));
            bounds.addAll(explanation.subject() == Subject.HTTP ? slowRequests() : slowCalls(policy.deadline()));
        }
        return bounds;
    }

    /** The deadline never cuts a request's first attempt, so a silent server is bounded only by attempt-timeout. */
    private List<Bound> slowRequests() {
        return explanation
                .attemptTimeout()
                .map(timeout -> slowCalls(Collections.max(List.of(timeout, policy.deadline()))))
                .orElseGet(() -> List.of(new Bound(
                        "any",
                        "Until the last attempt starts, which only the client's own timeout ends",
                        policy.deadline())));
    }

    private List<Bound> slowCalls(Duration most) {
        Duration each = explanation.attemptTimeout().orElse(most);
        return List.of(
                new Bound("silent", "Every attempt hangs", Collections.max(List.of(attempts(each), least(each, most)))),
                new Bound("any", "The call also waits in line, or as long as the server asks", most));
    }

    Duration probeTimeout() {
        return policy.attemptTimeout().orElse(PROBE_TIMEOUT);
    }

    /** How long a caller waits for the prober, if each probe fails after this long. Opening ends the wait. */
    Duration untilOpen(Duration probe) {
        if (probe.isZero() && explanation.spread("reconnect.").equals("no jitter")) {
            return least(policy.opensAfter(), policy.deadline());
        }
        IntFunction<Duration> round =
                n -> Collections.max(List.of(longest("reconnect.", n), Policy.SHORTEST_PROBE_WAIT))
                        .plus(probe);
        Duration byCount = sum(Duration.ZERO, policy.openAfterFailures(), round);
        if (policy.openAfter().isZero()) {
            return byCount;
        }
        // A probe can fail just short of open-after, and then a whole round follows.
        Duration longestRound = IntStream.concat(
                        IntStream.rangeClosed(1, LONGEST_LIST), IntStream.of(Integer.MAX_VALUE))
                .mapToObj(round)
                .max(Duration::compareTo)
                .orElseThrow();
        return least(Collections.max(List.of(byCount, policy.openAfter().plus(longestRound))), policy.deadline());
    }

    /** A call that uses all its attempts, each of this length. */
    private Duration attempts(Duration each) {
        return sum(each, policy.maxAttempts() - 1, n -> longest("", n).plus(each));
    }

    /** Cut at the deadline, which is also the answer where there are too many terms to add. */
    private Duration sum(Duration first, int terms, IntFunction<Duration> term) {
        if (terms > Schedule.LONGEST) {
            return policy.deadline();
        }
        Duration total = first;
        for (int n = 1; n <= terms; n++) {
            total = total.plus(term.apply(n));
        }
        return least(total, policy.deadline());
    }

    /** Two ways of drawing a wait can pass the scheduled one. */
    private Duration longest(String prefix, int n) {
        Backoff backoff = prefix.isEmpty() ? policy.retry() : policy.reconnect();
        if (explanation.setting(prefix + "backoff").equals("random")) {
            return backoff.maxDelay();
        }
        if (backoff.jitter() != Backoff.Jitter.DECORRELATED) {
            return backoff.base(n);
        }
        Duration wait = backoff.base(1);
        for (int i = 0; i < n && !wait.isZero() && wait.compareTo(backoff.maxDelay()) < 0; i++) {
            wait = wait.multipliedBy(3);
        }
        return least(wait, backoff.maxDelay());
    }

    private static Duration least(Duration one, Duration other) {
        return Collections.min(List.of(one, other));
    }
}
