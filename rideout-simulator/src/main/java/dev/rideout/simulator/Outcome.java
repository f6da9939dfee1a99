package dev.rideout.simulator;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How a fleet fared under one policy. A <em>call</em> is what the application asks for, and a <em>request</em> is what
 * is sent to the server: an attempt or a probe.
 *
 * <pre>{@code
 * Outcome outcome = Scenario.of(Map.of()).run(Candidate.named("defaults"));
 * boolean unnoticed = outcome.errors() == 0;
 * }</pre>
 *
 * @param candidate the policy
 * @param recovery from the server's return to the end of the last call that failed or was {@link #SLOW}, or to the
 *     first success if that is later; null if there were still such calls in the last tenth of the time that followed
 * @param resume from the server's return to the first success; null if there was none
 * @param calls the calls made, each of which was followed to its end
 * @param errorsByCause the calls that failed, by the cause that the caller saw
 * @param probes the probes made
 * @param peakLoad the most requests in one second, from the server's return on
 * @param amplification requests for each call, over the seconds from the start of the outage to recovery
 * @param slowest the longest that a call took, to succeed or to fail
 * @param seconds each second of the run
 */
public record Outcome(
        Candidate candidate,
        @Nullable Duration recovery,
        @Nullable Duration resume,
        long calls,
        Map<String, Long> errorsByCause,
        long probes,
        long peakLoad,
        double amplification,
        Duration slowest,
        List<Second> seconds) {
    /** A call is slow if it takes this much longer than the server's latency. */
    public static final Duration SLOW = Duration.ofMillis(250);

    /** The calls that failed. */
    public long errors() {
        return errorsByCause.values().stream().mapToLong(Long::longValue).sum();
    }

    /**
     * One second of a run.
     *
     * @param calls the calls that began
     * @param requests the attempts and probes sent
     * @param succeeded the calls that ended well
     * @param failed the calls that ended in an error
     * @param underWay the most calls that had begun and not ended
     */
    public record Second(int calls, int requests, int succeeded, int failed, int underWay) {}
}
