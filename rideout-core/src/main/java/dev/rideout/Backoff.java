package dev.rideout;

import java.time.Duration;
import java.util.List;
import java.util.random.RandomGenerator;

/**
 * A schedule of waits, each between zero and the cap. A {@link Policy} has one for retries and one for its prober.
 *
 * <pre>{@code
 * Policy.defaults().retry().base(3);   // 200 ms
 * }</pre>
 */
public final class Backoff {
    /** How waits grow. */
    public enum Shape {
        /** No wait. */
        IMMEDIATE,
        /** The initial delay every time. */
        FIXED,
        /** Drawn evenly between the initial delay and the cap. Jitter adds nothing to it. */
        RANDOM,
        /** Each wait is the last one times the multiplier. */
        EXPONENTIAL,
        /** 1, 2, 3, 5, 8 times the initial delay. */
        FIBONACCI
    }

    /** How waits are spread, so that clients don't return together. */
    public enum Jitter {
        /** The wait as it is. */
        NONE,
        /** Between zero and the wait. */
        FULL,
        /** Between half the wait and the wait. */
        EQUAL,
        /** Between the first wait and three times the previous one, whatever the shape. */
        DECORRELATED
    }

    private final Shape shape;
    private final List<Duration> listed;
    private final long initial;
    private final double multiplier;
    private final long cap;
    private final Jitter jitter;

    /** Waits that are {@code listed} take the place of the shape. */
    Backoff(Shape shape, List<Duration> listed, Duration initial, double multiplier, Duration cap, Jitter jitter) {
        this.shape = shape;
        this.listed = listed;
        this.initial = Math.min(initial.toNanos(), cap.toNanos());
        this.multiplier = multiplier;
        this.cap = cap.toNanos();
        this.jitter = jitter;
    }

    /** The wait before a retry, counted from 1, without jitter. For a random backoff it is the mean. */
    public Duration base(int retry) {
        return Duration.ofNanos(baseNanos(retry));
    }

    /** The wait before a retry, with jitter. {@code previous} is the last wait, or zero before the first. */
    public Duration next(int retry, Duration previous, RandomGenerator random) {
        long base = baseNanos(retry);
        if (shape == Shape.RANDOM) {
            return between(initial, cap, random);
        }
        return switch (jitter) {
            case NONE -> Duration.ofNanos(base);
            case FULL -> between(0, base, random);
            case EQUAL -> between(base / 2, base, random);
            case DECORRELATED -> {
                long first = baseNanos(1);
                long last = previous.compareTo(maxDelay()) > 0 ? cap : Math.max(first, previous.toNanos());
                yield between(first, Math.min(cap, 3 * last), random);
            }
        };
    }

    /** The longest that any wait can be. */
    public Duration maxDelay() {
        return Duration.ofNanos(cap);
    }

    /** How waits are spread. */
    public Jitter jitter() {
        return jitter;
    }

    private long baseNanos(int retry) {
        if (retry < 1) {
            throw new IllegalArgumentException("Retries are counted from 1, but got " + retry);
        }
        if (!listed.isEmpty()) {
            return Math.min(cap, listed.get(Math.min(retry, listed.size()) - 1).toNanos());
        }
        return switch (shape) {
            case IMMEDIATE -> 0;
            case FIXED -> initial;
            case RANDOM -> (initial + cap) / 2;
            // Rounding saturates at infinity, and turns the NaN of zero times infinity into zero.
            case EXPONENTIAL -> Math.min(cap, Math.round(initial * Math.pow(multiplier, retry - 1)));
            case FIBONACCI -> fibonacci(retry);
        };
    }

    private long fibonacci(int retry) {
        long before = initial;
        long wait = initial;
        for (int n = 1; n < retry && wait > 0 && wait < cap; n++) {
            long sum = before + wait;
            before = wait;
            wait = sum;
        }
        return Math.min(cap, wait);
    }

    private static Duration between(long least, long most, RandomGenerator random) {
        return Duration.ofNanos(random.nextLong(least, most + 1));
    }
}
