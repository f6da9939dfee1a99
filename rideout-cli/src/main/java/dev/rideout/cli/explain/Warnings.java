package dev.rideout.cli.explain;

import static dev.rideout.spi.Settings.text;

import dev.rideout.Policy;
import dev.rideout.spi.Settings;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** Finds settings that defeat each other. A message holds only values that the policy has checked and respelled. */
final class Warnings {
    /** @param keys the settings involved */
    record Warning(String code, List<String> keys, String message) {}

    private static final List<String> SCHEDULE =
            List.of("backoff", "initial-delay", "multiplier", "max-delay", "jitter");

    private final Explanation explanation;
    private final Policy policy;
    private final Duration deadline;
    private final List<Warning> found = new ArrayList<>();

    private Warnings(Explanation explanation) {
        this.explanation = explanation;
        policy = explanation.policy();
        deadline = policy.deadline();
    }

    static List<Warning> of(Explanation explanation) {
        var warnings = new Warnings(explanation);
        warnings.timeouts();
        warnings.retries();
        if (explanation.subject() == Subject.HTTP) {
            warnings.unused(
                    "an HTTP upstream has no prober",
                    SCHEDULE.stream().map("reconnect."::concat).toArray(String[]::new));
        } else {
            warnings.schedule("reconnect.");
            warnings.firstProbe();
        }
        if (explanation.database()) {
            warnings.opening();
            warnings.driver();
        } else {
            warnings.calls();
        }
        return List.copyOf(warnings.found);
    }

    private void timeouts() {
        if (policy.attemptTimeout()
                .filter(limit -> limit.compareTo(deadline) > 0)
                .isPresent()) {
            warn(
                    "timeout-beyond-deadline",
                    is("attempt-timeout") + " is longer than " + is("deadline")
                            + (explanation.database()
                                    ? ", so one hung probe outlasts every waiting caller."
                                    : explanation.subject() == Subject.HTTP
                                            ? ", so no retry follows a hung attempt."
                                            : ", so the deadline ends a hung attempt first, and no retry follows.")
                            + " Lower attempt-timeout.",
                    "attempt-timeout",
                    "deadline");
        }
        Optional<Duration> timeout = explanation.attemptTimeout();
        if (timeout.isPresent()
                && policy.slowCall()
                        .filter(slow -> slow.compareTo(timeout.get()) >= 0)
                        .isPresent()) {
            warn(
                    "slow-call-beyond-timeout",
                    is("slow-call") + " is not below " + is("attempt-timeout")
                            + ", so an attempt has failed before it counts as slow. Lower slow-call.",
                    "slow-call",
                    "attempt-timeout");
        }
    }

    private void retries() {
        if (policy.maxAttempts() == 1) {
            unused("max-attempts=1 allows no retry", SCHEDULE.toArray(String[]::new));
            return;
        }
        schedule("");
        Schedule retries = explanation.retries();
        int room = retries.within(deadline) + 1;
        if (room <= retries.waits().size()) {
            warn(
                    "attempts-beyond-deadline",
                    is("deadline") + " leaves room for " + room + " of " + is("max-attempts")
                            + ", even if each fails at once (" + explanation.spread("")
                            + "). Raise the deadline, shorten the waits or lower max-attempts.",
                    "max-attempts",
                    "deadline");
        } else {
            hungAttempts();
        }
        if (policy.retryBudget().orElse(1) == 0) {
            warn(
                    "zero-budget",
                    "retry-budget=0% never refills the reserve of 10 retries, so after those " + is("max-attempts")
                            + " acts as 1. Raise the budget, or set max-attempts=1.",
                    "retry-budget",
                    "max-attempts");
        }
    }

    private void hungAttempts() {
        Duration timeout = explanation.attemptTimeout().orElse(Duration.ZERO);
        Schedule retries = explanation.retries();
        int room = retries.within(deadline, timeout) + 1;
        boolean saidAlready = explanation.isGiven("attempt-timeout") && timeout.compareTo(deadline) > 0;
        if (room <= retries.waits().size() && !saidAlready) {
            warn(
                    "timeouts-beyond-deadline",
                    "If attempts hang for " + is("attempt-timeout") + ", " + is("deadline") + " leaves room for " + room
                            + " of " + is("max-attempts") + ". Lower attempt-timeout, or raise the deadline.",
                    "attempt-timeout",
                    "deadline",
                    "max-attempts");
        }
    }

    private void schedule(String prefix) {
        String key = prefix + "backoff";
        String shape = explanation.setting(key);
        boolean listed = Character.isDigit(shape.charAt(0));
        String reason = key + " is " + (listed ? "a list" : shape);
        if (!shape.equals("exponential")) {
            unused(reason, prefix + "multiplier");
        }
        if (listed || shape.equals("immediate")) {
            unused(reason, prefix + "initial-delay");
        }
        if ((shape.equals("random") || shape.equals("immediate"))
                && !explanation.setting(prefix + "jitter").equals("none")) {
            unused(reason, prefix + "jitter");
        }
        String cap = prefix + "max-delay";
        String waits = listed ? key : prefix + "initial-delay";
        Duration most = Settings.duration(cap, explanation.setting(cap));
        if (!shape.equals("immediate")
                && Arrays.stream(explanation.setting(waits).split(","))
                        .anyMatch(wait -> Settings.duration(waits, wait).compareTo(most) > 0)) {
            warn(
                    "cap-below-delay",
                    is(cap) + " is below " + (listed ? "a wait listed in " + key : is(waits)) + ", and cuts it to "
                            + text(most) + ". Raise " + cap + ", or leave it unset.",
                    cap,
                    waits);
        }
    }

    private void firstProbe() {
        Duration first = policy.reconnect().base(1);
        if (first.compareTo(deadline) >= 0
                && (explanation.database()
                        || SCHEDULE.stream().anyMatch(key -> explanation.isSet("reconnect." + key)))) {
            warn(
                    "probe-beyond-deadline",
                    "The first probe is due after " + text(first) + " (" + explanation.spread("reconnect.") + "), and "
                            + is("deadline") + " has ended the wait by then. Probe sooner, or raise the deadline.",
                    "reconnect.initial-delay",
                    "deadline");
        }
    }

    /** The defaults and presets keep these two times within a factor of 1.5 of each other. */
    private void opening() {
        Duration opens = policy.opensAfter();
        Duration latest = new WorstCase(explanation).untilOpen(Duration.ZERO);
        if (opens.compareTo(deadline.multipliedBy(2)) > 0 && policy.maxWaiting().isEmpty()) {
            warn(
                    "opens-after-deadline",
                    "The circuit opens only after " + text(opens) + ", long past " + is("deadline")
                            + ". Until then there is no alert, and caller after caller waits out the whole deadline."
                            + " Lower open-after or open-after-failures, or bound the waiters with max-waiting.",
                    "open-after",
                    "open-after-failures",
                    "deadline");
        } else if (explanation.isGiven("deadline") && deadline.multipliedBy(2).compareTo(latest.multipliedBy(3)) > 0) {
            warn(
                    "opens-before-deadline",
                    is("deadline") + " won't ride out an outage that long: the circuit opens after " + text(opens)
                            + ", and fails every waiting caller. Raise open-after to match.",
                    "deadline",
                    "open-after");
        }
    }

    private void driver() {
        if (policy.slowCall().isPresent()) {
            unused("a database's circuit judges connects, not statements", "slow-call");
        }
        if (policy.openAtFailureRate().isPresent()) {
            unused("a database's circuit opens on failed probes alone", "open-at-failure-rate");
        }
        unused("a database has a prober, and makes no trial calls", "half-open-after");
        if (explanation.driver().replicas().isEmpty()) {
            unused("no replicas are set", "max-replica-lag");
        } else if (explanation.source().isH2()) {
            warn(
                    "replicas-unsupported",
                    "H2 has no replicas, so the driver refuses to connect. Remove replicas.",
                    "replicas");
        }
        if (policy.maxWaiting().orElse(1) == 0) {
            warn(
                    "nobody-may-wait",
                    "max-waiting=0 sheds every caller with no work at stake, however short the outage, so "
                            + is("deadline") + " does nothing for them. Raise max-waiting.",
                    "max-waiting",
                    "deadline");
        }
    }

    private void calls() {
        if (policy.maxWaiting().isPresent() && policy.maxConcurrent().isEmpty()) {
            warn(
                    "waiting-without-bulkhead",
                    is("max-waiting") + " has no line to bound without max-concurrent, except during a recovery."
                            + " Set max-concurrent too.",
                    "max-waiting",
                    "max-concurrent");
        }
        if (policy.maxAttempts() > policy.openAfterFailures()
                && policy.openAfter().isZero()
                && explanation.isGiven("max-attempts")) {
            warn(
                    "opens-before-attempts",
                    "One failing call can open the circuit, at " + is("open-after-failures") + ", before it has used "
                            + is("max-attempts") + ". Lower max-attempts, or raise open-after-failures or open-after.",
                    "max-attempts",
                    "open-after-failures");
        }
    }

    private void unused(String reason, String... keys) {
        for (String key : keys) {
            if (explanation.isGiven(key)) {
                warn("no-effect", key + " has no effect, since " + reason + ".", key);
            }
        }
    }

    private String is(String key) {
        return key + "=" + explanation.setting(key);
    }

    private void warn(String code, String message, String... keys) {
        found.add(new Warning(code, List.of(keys), message));
    }
}
