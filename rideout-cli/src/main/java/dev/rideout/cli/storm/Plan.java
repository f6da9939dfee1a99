package dev.rideout.cli.storm;

import java.time.Duration;

/**
 * The load, and what is wrong with the service.
 *
 * @param rate the calls offered each second, by all clients together
 * @param capacity the requests that a warm service does each second
 * @param seconds how long calls are offered
 */
record Plan(int clients, int rate, int capacity, int seconds, Trouble trouble) {
    static final Duration TIMEOUT = Duration.ofSeconds(1);
    /** A later success is no goodput, so that holding calls back can't pass for serving them. */
    static final Duration USEFUL = Duration.ofSeconds(2);

    static final long SECOND = 1_000_000_000L;

    static final Plan STALL = new Plan(100, 280, 300, 38, new Stall(3, 13));
    static final Plan COLD = new Plan(100, 280, 300, 35, new Cold(30, 1500, 200, 3));

    sealed interface Trouble {}

    /** The service takes requests but does no work, from one second of the run until another. */
    record Stall(int from, int until) implements Trouble {}

    /** Capacity grows evenly with the requests served since a start. One more than {@code flood} queued is a crash. */
    record Cold(int firstCapacity, int warmAfter, int flood, int restartSeconds) implements Trouble {}

    /** The same load on a healthy service, to get the code loaded and compiled. */
    Plan rehearsal() {
        return new Plan(clients, rate, capacity, Math.min(3, seconds / 3), new Stall(0, 0));
    }

    /** The second from which recovery is timed. */
    int recoveryBegins() {
        return trouble instanceof Stall stall ? stall.until() : 0;
    }

    String name() {
        return trouble instanceof Stall ? "stall" : "cold";
    }

    String description() {
        String load = "%s clients offer %s calls a second for %s s to a service that can do %s. "
                .formatted(clients, rate, seconds, capacity);
        if (trouble instanceof Cold cold) {
            return load
                    + "It starts at %s, and crashes with over %s queued.".formatted(cold.firstCapacity(), cold.flood());
        }
        Stall stall = (Stall) trouble;
        return load + "It stalls from %s s to %s s.".formatted(stall.from(), stall.until());
    }
}
