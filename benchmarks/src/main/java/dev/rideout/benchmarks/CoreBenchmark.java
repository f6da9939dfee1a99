package dev.rideout.benchmarks;

import static dev.rideout.benchmarks.GuardedCalls.Library.FAILSAFE;
import static dev.rideout.benchmarks.GuardedCalls.Library.RESILIENCE4J;
import static dev.rideout.benchmarks.GuardedCalls.Library.RESILIENCE4J_WITHOUT_TRACES;
import static dev.rideout.benchmarks.GuardedCalls.Library.RIDEOUT;

import dev.rideout.benchmarks.GuardedCalls.Library;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.profile.GCProfiler;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/** What retry, circuit and bulkhead add to a call. The libraries take turns, in a JVM each, and a turn gives a ratio. */
public final class CoreBenchmark {
    private static final int TURNS = 3;
    private static final TimeValue ITERATION = TimeValue.milliseconds(400);

    private record Fork(double nanos, double bytes) {}

    private CoreBenchmark() {}

    public static void main(String[] args) throws RunnerException {
        System.out.println("Rideout's time as a share of the peer's: median (quartiles)");
        compare("success, 1 thread", 1, false, 3, RESILIENCE4J, FAILSAFE);
        compare("success, 2 threads", 2, false, 3, RESILIENCE4J, FAILSAFE);
        compare("rejection", 1, true, 5, RESILIENCE4J, RESILIENCE4J_WITHOUT_TRACES, FAILSAFE);
    }

    /** The target is to be {@code times} as quick as Resilience4j, and on success to allocate nothing. */
    private static void compare(String row, int threads, boolean open, int times, Library... peers)
            throws RunnerException {
        if (!Comparison.wanted(row)) {
            return;
        }
        List<Library> order = new ArrayList<>(List.of(peers));
        order.add(RIDEOUT);
        Map<Library, List<Fork>> forks = new EnumMap<>(Library.class);
        for (int turn = 0; turn < TURNS; turn++) {
            for (Library library : order) {
                forks.computeIfAbsent(library, first -> new ArrayList<>()).add(fork(library, threads, open));
            }
            Collections.rotate(order, 1);
        }
        List<Fork> own = Objects.requireNonNull(forks.remove(RIDEOUT));
        forks.forEach((peer, theirs) -> {
            Samples share = new Samples();
            for (int turn = 0; turn < TURNS; turn++) {
                share.add(own.get(turn).nanos() / theirs.get(turn).nanos());
            }
            boolean meets =
                    share.quantile(0.5) <= 1.0 / times && (open || median(own).bytes() < 0.5);
            String target = (meets ? "meets 1/" : "MISSES 1/") + times + (open ? "" : ", 0 B");
            System.out.printf(
                    Locale.ROOT,
                    "%-52s %s  %-16s  %s beside %s%n",
                    row + ", beside " + peer.name().toLowerCase(Locale.ROOT).replace('_', ' '),
                    share.spread("%.3f"),
                    peer == RESILIENCE4J ? target : "",
                    cost(own),
                    cost(theirs));
        });
    }

    private static Fork fork(Library library, int threads, boolean open) throws RunnerException {
        RunResult result = new Runner(new OptionsBuilder()
                        .include(GuardedCalls.class.getName())
                        .param("library", library.name())
                        .param("open", Boolean.toString(open))
                        .threads(threads)
                        .mode(Mode.AverageTime)
                        .timeUnit(TimeUnit.NANOSECONDS)
                        .forks(1)
                        .warmupIterations(3)
                        .warmupTime(ITERATION)
                        .measurementIterations(2)
                        .measurementTime(ITERATION)
                        .addProfiler(GCProfiler.class)
                        .shouldFailOnError(true)
                        .verbosity(VerboseMode.SILENT)
                        .build())
                .runSingle();
        return new Fork(
                result.getPrimaryResult().getScore(),
                Objects.requireNonNull(result.getSecondaryResults().get("gc.alloc.rate.norm"))
                        .getScore());
    }

    private static Fork median(List<Fork> forks) {
        Samples nanos = new Samples();
        Samples bytes = new Samples();
        for (Fork fork : forks) {
            nanos.add(fork.nanos());
            bytes.add(fork.bytes());
        }
        return new Fork(nanos.quantile(0.5), bytes.quantile(0.5));
    }

    private static String cost(List<Fork> forks) {
        Fork median = median(forks);
        return String.format(Locale.ROOT, "%,.0f ns and %,.0f B", median.nanos(), median.bytes());
    }
}
