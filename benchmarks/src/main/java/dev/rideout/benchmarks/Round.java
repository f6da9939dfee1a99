package dev.rideout.benchmarks;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;

/**
 * One measurement of one contender.
 *
 * @param cpuMicros the processor time for each operation, of this JVM and the servers that it started. Other programs
 *     on the machine disturb it less than they do the rate
 */
record Round(double perSecond, double cpuMicros) {
    /** One operation. */
    interface Work {
        void run() throws Exception;
    }

    /** Repeats the work on so many threads, for so long. */
    static Round of(int threads, Duration length, Work work) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(threads);
        try {
            return of(() -> {
                long end = System.nanoTime() + length.toNanos();
                List<Future<Long>> counts = new ArrayList<>();
                for (int thread = 0; thread < threads; thread++) {
                    counts.add(pool.submit(() -> repeat(work, end)));
                }
                long operations = 0;
                for (Future<Long> count : counts) {
                    operations += count.get();
                }
                return operations;
            });
        } finally {
            pool.shutdownNow();
        }
    }

    /** Times a task that returns how many operations it made. */
    static Round of(Callable<Long> task) throws Exception {
        long cpu = cpuNanos();
        long began = System.nanoTime();
        long operations = task.call();
        long took = System.nanoTime() - began;
        return new Round(operations * 1e9 / took, (cpuNanos() - cpu) / 1e3 / operations);
    }

    private static long repeat(Work work, long end) throws Exception {
        long operations = 0;
        do {
            work.run();
            operations++;
        } while (System.nanoTime() - end < 0);
        return operations;
    }

    private static long cpuNanos() {
        ProcessHandle self = ProcessHandle.current();
        return Stream.concat(Stream.of(self), self.descendants())
                .flatMap(process -> process.info().totalCpuDuration().stream())
                .mapToLong(Duration::toNanos)
                .sum();
    }
}
