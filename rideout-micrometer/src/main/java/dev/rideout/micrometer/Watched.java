package dev.rideout.micrometer;

import dev.rideout.CircuitHandle;
import java.util.ArrayList;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * The live circuits of one account, and the attempts of all that it ever had. They are held weakly: a dependency needs
 * no closing, and having meters must not change that. A circuit's methods never block, so neither do these.
 */
final class Watched {
    private record Seen(long answered, long failed) {}

    private final Map<CircuitHandle, Seen> live = new WeakHashMap<>();
    private long answered;
    private long failed;

    synchronized void add(CircuitHandle circuit) {
        live.putIfAbsent(circuit, new Seen(0, 0));
    }

    synchronized void remove(CircuitHandle circuit) {
        Seen seen = live.remove(circuit);
        if (seen != null) {
            catchUp(circuit, seen);
        }
    }

    synchronized boolean contains(CircuitHandle circuit) {
        return live.containsKey(circuit);
    }

    synchronized boolean hasAny() {
        return !live.isEmpty();
    }

    boolean hasNamed(String name) {
        return circuits().anyMatch(circuit -> circuit.name().equals(name));
    }

    long count(Predicate<CircuitHandle> test) {
        return circuits().filter(test).count();
    }

    long waiting() {
        return circuits().mapToLong(CircuitHandle::waiting).sum();
    }

    synchronized long answered() {
        live.replaceAll(this::catchUp);
        return answered;
    }

    synchronized long failed() {
        live.replaceAll(this::catchUp);
        return failed;
    }

    private synchronized Stream<CircuitHandle> circuits() {
        return new ArrayList<>(live.keySet()).stream();
    }

    private Seen catchUp(CircuitHandle circuit, Seen before) {
        var now = new Seen(Math.max(before.answered, circuit.succeeded()), Math.max(before.failed, circuit.failed()));
        answered += now.answered - before.answered;
        failed += now.failed - before.failed;
        return now;
    }
}
