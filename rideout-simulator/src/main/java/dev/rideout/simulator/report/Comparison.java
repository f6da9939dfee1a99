package dev.rideout.simulator.report;

import static dev.rideout.simulator.report.Entry.SECOND;

import dev.rideout.Backoff;
import dev.rideout.Policy;
import dev.rideout.simulator.WhatIf;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What other settings would have done in one outage.
 *
 * @param options the present settings first
 * @param better the option to change to, if any is clearly better
 */
record Comparison(
        Setup setup,
        int runs,
        List<Option> options,
        @Nullable Option better) {
    private static final int RETURN_TIMES = 5;
    private static final int SEEDS = 3;
    /** Beyond this many tries in one run, there are only two runs. */
    private static final long MANY_TRIES = 5_000;

    private static final long MOST_TRIES = 250_000;
    /** A gain is worth a change of settings if it is this long, and a quarter of what there is to gain. */
    private static final long WORTHWHILE = SECOND / 4;
    /** To hold callers for longer than this is no advice to give unasked. */
    private static final long LONGEST_HOLD = 120 * SECOND;

    /**
     * Times are in microseconds, and are means over the runs unless named otherwise.
     *
     * @param changes what to set, on top of the present settings
     * @param gap the wait between tries, without jitter, by the time the server returned
     */
    record Option(
            String name,
            Map<String, String> changes,
            long resumed,
            Recovery.Range resumedRange,
            long tries,
            int opened,
            long failing,
            long gap) {
        Option named(String other) {
            return new Option(other, changes, resumed, resumedRange, tries, opened, failing, gap);
        }

        String asUrl() {
            return joined("rideout.", "&");
        }

        String asLines() {
            return joined("", "\n");
        }

        private String joined(String prefix, String separator) {
            return changes.entrySet().stream()
                    .map(change -> prefix + change.getKey() + "=" + change.getValue())
                    .collect(Collectors.joining(separator));
        }
    }

    Option present() {
        return options.get(0);
    }

    /** @throws IllegalArgumentException with the reason, for the reader, if there can be no comparison */
    static Comparison of(Setup setup, Recovery.Range server) {
        Policy present = Policy.of(setup.settings());
        long gap = Math.min(gapAt(schedule(present, setup), Math.min(server.most(), 60 * SECOND)), SECOND / 2);
        long tries = server.most() / gap;
        if (tries > MOST_TRIES) {
            throw new IllegalArgumentException("the outage is too long to simulate try by try");
        }
        List<Long> lengths = tries > MANY_TRIES ? spread(server, 2, 1) : spread(server, RETURN_TIMES, SEEDS);
        List<Option> options = new ArrayList<>();
        options.add(simulate("present settings", Map.of(), present, setup, lengths));
        candidates(setup, present, server.most()).forEach((name, settings) -> {
            Map<String, String> changes = new LinkedHashMap<>(settings);
            changes.entrySet().removeAll(present.settings().entrySet());
            options.add(
                    changes.isEmpty() ? options.get(0).named(name) : simulate(name, changes, present, setup, lengths));
        });
        Option now = options.get(0);
        Option better = options.stream()
                .filter(option -> beats(option, now) && !givesUpSooner(present.with(option.changes()), present))
                .min(Comparator.comparingLong((Option option) -> option.failing() + option.resumed()))
                .orElse(null);
        return new Comparison(setup, lengths.size(), options, better);
    }

    /** A slow schedule can land just after this server's return by luck, and would not the next time. */
    private static boolean beats(Option option, Option now) {
        boolean sooner = option.gap() < now.gap() && gains(option.resumed(), now.resumed());
        boolean fewerErrors = option.gap() <= now.gap()
                && gains(option.failing(), now.failing())
                && now.failing() - option.failing() > now.resumed() - option.resumed() + WORTHWHILE;
        return fewerErrors || (sooner && option.failing() <= now.failing());
    }

    /** One short outage is no reason to be less ready for a long one. */
    private static boolean givesUpSooner(Policy other, Policy present) {
        return other.deadline().compareTo(present.deadline()) < 0
                || other.opensAfter().toSeconds() < present.opensAfter().toSeconds();
    }

    private static boolean gains(long then, long now) {
        return now - then >= Math.max(WORTHWHILE, now / 4);
    }

    private static Map<String, Map<String, String>> candidates(Setup setup, Policy present, long outage) {
        Map<String, Map<String, String>> candidates = new LinkedHashMap<>();
        if (!setup.hasProbe()) {
            String standard = Policy.defaults().settings().getOrDefault("half-open-after", "");
            candidates.put("defaults", Map.of("half-open-after", standard));
            for (String wait : List.of("250ms", "5s")) {
                candidates.put("half-open-after=" + wait, Map.of("half-open-after", wait));
            }
            return candidates;
        }
        Policy defaults = setup.isJdbc() ? Policy.defaults().forDatabase() : Policy.defaults();
        candidates.put("defaults", recoveryKeys(defaults));
        for (Policy.Preset preset : Policy.Preset.values()) {
            Policy policy = Policy.builder().preset(preset).build();
            candidates.put("preset " + policy.settings().get("preset"), recoveryKeys(policy));
        }
        if (givesUpSooner(defaults, present)) {
            candidates.put("defaults, as patient as now", patient(defaults, present, Duration.ZERO));
        }
        long hold = (outage * 5 / 4 / (5 * SECOND) + 1) * 5 * SECOND;
        if (setup.isJdbc() && outage >= micros(defaults.openAfter()) && hold <= LONGEST_HOLD) {
            candidates.put(
                    "defaults, waiting " + hold / SECOND + " s",
                    patient(defaults, present, Duration.of(hold, ChronoUnit.MICROS)));
        }
        return candidates;
    }

    private static Map<String, String> patient(Policy defaults, Policy present, Duration least) {
        Duration opens = Duration.ofSeconds(present.opensAfter().toSeconds());
        Duration openAfter = Collections.max(List.of(least, opens, defaults.openAfter()));
        Duration deadline = Collections.max(List.of(least, present.deadline(), defaults.deadline()));
        return recoveryKeys(defaults.with(Map.of("open-after", openAfter.toString(), "deadline", deadline.toString())));
    }

    /** The keys that a preset sets. They are spelled out, because a preset would lose to keys already in the URL. */
    private static Map<String, String> recoveryKeys(Policy policy) {
        Policy preset = Policy.builder().preset(Policy.Preset.CLASSIC).build();
        Map<String, String> keys = new LinkedHashMap<>(policy.settings());
        keys.keySet().removeIf(key -> key.equals("preset") || !preset.isSet(key));
        return keys;
    }

    /** The middles of equal parts of the range, since the server is as likely to have returned in one as another. */
    private static List<Long> spread(Recovery.Range range, int parts, int seeds) {
        List<Long> lengths = new ArrayList<>();
        for (int run = 0; run < parts * seeds; run++) {
            lengths.add(range.least() + (range.most() - range.least()) * (2L * (run / seeds) + 1) / (2L * parts));
        }
        return lengths;
    }

    private static Option simulate(
            String name, Map<String, String> changes, Policy present, Setup setup, List<Long> lengths) {
        Policy policy = present.with(changes);
        if (!setup.hasProbe()) {
            // Without a probe an outage is timed from the circuit's opening, so the simulated one opens at once.
            policy = policy.with(Map.of("open-after-failures", "1", "open-after", "0s"));
        }
        List<WhatIf> runs = new ArrayList<>();
        for (long length : lengths) {
            runs.add(WhatIf.of(policy, setup.hasProbe(), Duration.of(length, ChronoUnit.MICROS), runs.size()));
        }
        var resumed = runs.stream().mapToLong(run -> micros(run.resumedAfter())).summaryStatistics();
        return new Option(
                name,
                changes,
                Math.round(resumed.getAverage()),
                new Recovery.Range(resumed.getMin(), resumed.getMax()),
                mean(runs, WhatIf::probes),
                (int) runs.stream().filter(WhatIf::opened).count(),
                mean(runs, run -> micros(run.failingFor())),
                gapAt(schedule(policy, setup), lengths.get(lengths.size() / 2)));
    }

    private static long mean(List<WhatIf> runs, ToLongFunction<WhatIf> figure) {
        return Math.round(runs.stream().mapToLong(figure).average().orElse(0));
    }

    private static Backoff schedule(Policy policy, Setup setup) {
        return setup.hasProbe() ? policy.reconnect() : policy.halfOpen();
    }

    private static long gapAt(Backoff schedule, long time) {
        long gap = 0;
        long sum = 0;
        for (int n = 1; sum <= time; n++) {
            gap = Math.max(micros(schedule.base(n)), micros(Policy.SHORTEST_PROBE_WAIT));
            sum += gap;
        }
        return gap;
    }

    private static long micros(Duration duration) {
        return duration.getSeconds() * SECOND + duration.getNano() / 1000;
    }
}
