package dev.rideout.simulator;

import dev.rideout.CircuitState;
import dev.rideout.Dependency;
import dev.rideout.Event;
import dev.rideout.Policy;
import dev.rideout.simulator.fleet.Client;
import dev.rideout.simulator.fleet.Server;
import dev.rideout.spi.Settings;
import dev.rideout.testkit.clock.VirtualClock;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/**
 * What one busy process would do, on the real core, against a server that is away for a while and then fully back.
 *
 * <pre>{@code
 * WhatIf classic = WhatIf.of(Policy.of(Map.of("preset", "classic")), true, Duration.ofSeconds(4), 1);
 * classic.resumedAfter();   // 3 s: the probes come 1, 3 and 7 s into the outage
 * }</pre>
 *
 * @param resumedAfter from the server's return to the first call that succeeds: the time that the policy adds
 * @param probes the probes made, or without a prober the half-open trials, with the one that found the server
 * @param opened whether the circuit opened
 * @param openedAfter from the start of the outage to the circuit's opening
 * @param failingFor for how long in all a new call would have ended in an error; zero if all would have got through
 */
public record WhatIf(
        Duration resumedAfter,
        int probes,
        boolean opened,
        @Nullable Duration openedAfter,
        Duration failingFor) {
    /** The longest outage that {@link #of} takes. */
    public static final Duration LONGEST_OUTAGE = Duration.ofDays(7);

    /**
     * Runs one outage. The same seed gives the same answer. With a probe the process waits as the JDBC driver does,
     * and keys that the policy leaves unset have a database's defaults. The bulkhead is left out, since what it sheds
     * depends on the load.
     *
     * @throws IllegalArgumentException if the outage is negative, or longer than {@link #LONGEST_OUTAGE}
     */
    public static WhatIf of(Policy policy, boolean hasProbe, Duration outage, long seed) {
        if (outage.isNegative() || outage.compareTo(LONGEST_OUTAGE) > 0) {
            throw Settings.invalid("outage", outage.toString(), "a duration from 0s to 7d");
        }
        Policy unbounded = policy.with(Map.of("max-concurrent", "unlimited", "max-waiting", "unlimited"));
        return new Trial(outage).run(unbounded, hasProbe, seed);
    }

    private static final class Trial {
        private static final long SHORTEST_GAP = Duration.ofMillis(10).toNanos();
        /** Calls thin out as a wait goes on, so a long one costs little and is still timed to one part in this many. */
        private static final int RESOLUTION = 200;

        private final VirtualClock clock = new VirtualClock(Instant.EPOCH);
        private final Duration outage;
        private int probes;
        private int underWay;
        private long failing;
        private @Nullable Duration openedAfter;
        private @Nullable Duration resumedAfter;

        Trial(Duration outage) {
            this.outage = outage;
        }

        WhatIf run(Policy policy, boolean hasProbe, long seed) {
            Duration none = Duration.ZERO;
            var server = new Server(clock, Double.POSITIVE_INFINITY, none, none, none, outage, none);
            Client.Traffic traffic = probe -> probes += probe ? 1 : 0;
            Client client = hasProbe
                    ? Client.ofDatabase(clock, server, policy, true, traffic)
                    : Client.ofHttp(clock, server, policy, policy.deadline(), traffic);
            try (Dependency process = client.process(new SplittableRandom(seed))
                    .listener(this::hear)
                    .build()) {
                while (resumedAfter == null) {
                    long gap = gap();
                    underWay++;
                    var unused = client.call(process).whenComplete((answer, failure) -> ended(failure == null, gap));
                    clock.advance(Duration.ofNanos(gap));
                }
                while (underWay > 0) {
                    clock.advance(Duration.ofNanos(gap()));
                }
                return new WhatIf(resumedAfter, probes, openedAfter != null, openedAfter, Duration.ofNanos(failing));
            }
        }

        private long gap() {
            long now = clock.nanoTime();
            long up = outage.toNanos();
            return now < up
                    ? Math.min(up - now, Math.max(SHORTEST_GAP, now / RESOLUTION))
                    : Math.max(SHORTEST_GAP, (now - up) / RESOLUTION);
        }

        private void ended(boolean succeeded, long gap) {
            underWay--;
            if (!succeeded) {
                failing += gap;
            } else if (resumedAfter == null) {
                resumedAfter = clock.elapsed().minus(outage);
            }
        }

        private void hear(Event event) {
            if (event instanceof Event.StateChanged change) {
                if (change.to() == CircuitState.HALF_OPEN) {
                    probes++;
                } else if (change.to() == CircuitState.OPEN && openedAfter == null) {
                    openedAfter = Duration.between(Instant.EPOCH, change.at());
                }
            }
        }
    }
}
