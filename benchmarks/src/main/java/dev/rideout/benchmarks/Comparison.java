package dev.rideout.benchmarks;

import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;

/**
 * Rideout beside a peer, in turns. Each pair of rounds gives one ratio, so a machine that drifts moves both sides, and
 * the side that goes first alternates.
 *
 * @param longestWarmUp both sides run unmeasured until the JVM's compiler has gone quiet, or for this long
 */
record Comparison(Duration longestWarmUp, int rounds) {
    private static final Duration LOOK = Duration.ofSeconds(1);
    private static final long QUIET_MILLIS = 30;
    private static final int QUIET_LOOKS = 2;

    /** Whether {@code -Donly=REGEX}, if given, matches part of a row's name. */
    static boolean wanted(String row) {
        return Pattern.compile(System.getProperty("only", "")).matcher(row).find();
    }

    /** Prints one row: the ratio of rates with its spread, against the least that is wanted, or 0 for no target. */
    void print(String row, double target, Callable<Round> ours, Callable<Round> peer) throws Exception {
        if (!wanted(row)) {
            return;
        }
        Samples ratio = new Samples();
        Samples ownRate = new Samples();
        Samples peerRate = new Samples();
        Samples ownCpu = new Samples();
        Samples peerCpu = new Samples();
        warmUp(ours, peer);
        for (int round = 0; round < rounds; round++) {
            boolean oursFirst = round % 2 == 0;
            Round first = (oursFirst ? ours : peer).call();
            Round second = (oursFirst ? peer : ours).call();
            Round own = oursFirst ? first : second;
            Round other = oursFirst ? second : first;
            ratio.add(own.perSecond() / other.perSecond());
            ownRate.add(own.perSecond());
            peerRate.add(other.perSecond());
            ownCpu.add(own.cpuMicros());
            peerCpu.add(other.cpuMicros());
        }
        String verdict = target == 0
                ? ""
                : String.format(Locale.ROOT, "%s %.2f", ratio.quantile(0.5) >= target ? "meets" : "MISSES", target);
        System.out.printf(
                Locale.ROOT,
                "%-54s %s  %-11s  %,.0f beside %,.0f a second; %,.1f beside %,.1f us of CPU each%n",
                row,
                ratio.spread("%.2f"),
                verdict,
                ownRate.quantile(0.5),
                peerRate.quantile(0.5),
                ownCpu.quantile(0.5),
                peerCpu.quantile(0.5));
    }

    private void warmUp(Callable<Round> ours, Callable<Round> peer) throws Exception {
        CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
        long end = System.nanoTime() + longestWarmUp.toNanos();
        for (int quiet = 0; quiet < QUIET_LOOKS && System.nanoTime() - end < 0; ) {
            long compiled = compiler.getTotalCompilationTime();
            long look = System.nanoTime() + LOOK.toNanos();
            do {
                ours.call();
                peer.call();
            } while (System.nanoTime() - look < 0);
            quiet = compiler.getTotalCompilationTime() - compiled < QUIET_MILLIS ? quiet + 1 : 0;
        }
    }
}
