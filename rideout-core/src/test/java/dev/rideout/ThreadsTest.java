package dev.rideout;

import static dev.rideout.CircuitState.CLOSED;
import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.rideout.spi.Bulkhead;
import dev.rideout.spi.Deadline;
import dev.rideout.spi.Gate;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.ConnectException;
import java.time.Duration;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** What only real threads and the system clock can show. */
class ThreadsTest {
    private final ExecutorService threads = Executors.newCachedThreadPool();

    @AfterEach
    void endThreads() {
        threads.shutdownNow();
    }

    @Test
    void aSuccessfulCallAllocatesNothing() {
        var meter = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        Dependency remote = Dependency.builder("remote", Bench.policy("max-concurrent=8", "slow-call=1h"))
                .onResult(String.class, result -> null)
                .build();
        Operation<String, RuntimeException> operation = () -> "ok";
        remote.call(operation);
        long before = meter.getCurrentThreadAllocatedBytes();
        for (int call = 0; call < 100_000; call++) {
            remote.call(operation);
        }
        // One object a call would be 1.6 MB. The JVM itself allocates a little while it compiles.
        assertThat(meter.getCurrentThreadAllocatedBytes() - before).isLessThan(50_000);
    }

    @Test
    void aRejectionNeedsNoLock() throws Exception {
        Semaphore stuck = new Semaphore(0);
        Dependency remote = Dependency.builder("remote", Bench.policy("open-after-failures=1"))
                .random(() -> {
                    // The circuit draws its jitter while it holds its lock.
                    stuck.acquireUninterruptibly();
                    return 0;
                })
                .build();
        var unused = threads.submit(() -> remote.call(new Bench().failing(IOException::new)));
        try {
            await().until(stuck::hasQueuedThreads);
            assertThatThrownBy(() -> remote.call(() -> "ok")).isInstanceOf(CircuitOpenException.class);
        } finally {
            stuck.release(100);
        }
    }

    @Test
    void aProbeThatIgnoresInterruptsStallsNeitherItsOwnGateNorAnother() throws Exception {
        Semaphore never = new Semaphore(0);
        Deadline deadline = Deadline.after(Clock.system(), ofMinutes(1));
        Gate hung = Gate.builder("hung", Bench.policy("attempt-timeout=20ms"))
                .probe(never::acquireUninterruptibly)
                .build();
        try (hung;
                Gate other =
                        Gate.builder("other", Policy.defaults()).probe(() -> {}).build()) {
            hung.enter(deadline).unreachable(new ConnectException());
            assertThatThrownBy(() -> hung.enter(deadline)).isInstanceOf(CircuitOpenException.class);
            other.enter(deadline).unreachable(new ConnectException());
            other.enter(deadline).succeeded();
            await().until(() -> other.state() == CLOSED);
            assertThat(never.hasQueuedThreads()).isTrue();
        } finally {
            never.release(100);
        }
    }

    @Test
    @SuppressWarnings("ThreadPriorityCheck") // Yielding only adds interleavings; no assertion rests on it.
    void underContentionTheBulkheadHoldsItsLimitAndLosesNoPlace() throws Exception {
        Bulkhead bulkhead = new Bulkhead("remote", 3, 4, Clock.system());
        AtomicInteger inside = new AtomicInteger();
        AtomicInteger most = new AtomicInteger();
        Callable<Void> caller = () -> {
            for (int call = 0; call < 2000; call++) {
                try {
                    bulkhead.enter(
                            Deadline.after(Clock.system(), Duration.ofNanos(call % 2 == 0 ? 50_000 : 60_000_000_000L)));
                } catch (RejectedException e) {
                    Thread.yield();
                    continue;
                }
                most.accumulateAndGet(inside.incrementAndGet(), Math::max);
                Thread.yield();
                inside.decrementAndGet();
                bulkhead.leave();
            }
            return null;
        };
        for (Future<Void> done : threads.invokeAll(Collections.nCopies(8, caller))) {
            done.get();
        }
        assertThat(most).hasValueBetween(1, 3);
        assertThat(IntStream.range(0, 4).filter(n -> bulkhead.tryEnter())).hasSize(3);
    }

    @Test
    void blockingAndAsyncCallersRideOutRepeatedOutagesWithEachWriteAppliedOnce() throws Exception {
        AtomicInteger downForProbes = new AtomicInteger();
        AtomicInteger applied = new AtomicInteger();
        AtomicInteger refused = new AtomicInteger();
        Operation<Integer, Exception> write = () -> {
            if (downForProbes.get() > 0) {
                refused.incrementAndGet();
                throw new ConnectException();
            }
            int count = applied.incrementAndGet();
            if (count % 100 == 0) {
                downForProbes.set(2);
            }
            return count;
        };
        Policy policy = Bench.policy(
                "backoff=immediate",
                "reconnect.backoff=1ms",
                "max-attempts=100",
                "max-concurrent=4",
                "open-after=1h",
                "deadline=2m",
                "retry-budget=unlimited");
        try (Dependency remote = Dependency.builder("remote", policy)
                .probe(() -> {
                    if (downForProbes.decrementAndGet() > 0) {
                        throw new ConnectException();
                    }
                })
                .build()) {
            Callable<Void> caller = () -> {
                for (int call = 0; call < 250; call++) {
                    remote.call(write);
                    remote.callAsync(Bench.staged(write)).get();
                }
                return null;
            };
            for (Future<Void> done : threads.invokeAll(Collections.nCopies(8, caller))) {
                done.get();
            }
        }
        assertThat(applied).hasValue(4000);
        assertThat(refused).hasPositiveValue();
    }

    @Test
    void backgroundThreadsAreDaemonsAndEndWhenIdle() throws Exception {
        CompletableFuture<Thread> worker = new CompletableFuture<>();
        Clock.system().execute(() -> worker.complete(Thread.currentThread()));
        Thread thread = worker.get();
        assertThat(thread.isDaemon()).isTrue();
        await().atMost(ofMinutes(1)).until(() -> !thread.isAlive());
    }
}
