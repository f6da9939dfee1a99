package dev.rideout.race;

import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Predicate;

/** Those who have asked for a grant and not yet given it back. Any thread may act for any of them. */
final class Callers<T> {
    private final Queue<CompletableFuture<T>> asked = new ConcurrentLinkedQueue<>();

    void add(CompletableFuture<T> request) {
        asked.add(request);
    }

    /** The oldest grant, which is now the caller's to end. */
    @SuppressWarnings({"CollectionUndefinedEquality", "ModifyCollectionInEnhancedForLoop"}) // The queue allows both.
    Optional<T> claim() {
        for (CompletableFuture<T> request : asked) {
            if (isGranted(request) && asked.remove(request)) {
                return Optional.of(request.join());
            }
        }
        return Optional.empty();
    }

    /** The oldest waiter loses interest, unless that comes too late. */
    void withdraw() {
        for (CompletableFuture<T> request : asked) {
            if (request.cancel(false)) {
                return;
            }
        }
    }

    long holding() {
        return count(Callers::isGranted);
    }

    long waiting() {
        return count(request -> !request.isDone());
    }

    /** A stream is many times slower under Lincheck. */
    private long count(Predicate<CompletableFuture<T>> test) {
        long count = 0;
        for (CompletableFuture<T> request : asked) {
            count += test.test(request) ? 1 : 0;
        }
        return count;
    }

    private static boolean isGranted(CompletableFuture<?> request) {
        return request.isDone() && !request.isCompletedExceptionally();
    }
}
