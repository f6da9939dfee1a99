package dev.rideout.spi;

import org.jspecify.annotations.Nullable;

/**
 * Tells a server that a call made for one of its requests gave up after retrying. A call reports to the mark that was
 * bound to the thread on which it started.
 *
 * <pre>{@code
 * RetryMark mark = new RetryMark();
 * try (RetryMark.Binding bound = RetryMark.bind(mark)) { handle(request); }
 * if (mark.isSet()) tellTheCaller();
 * }</pre>
 */
public final class RetryMark {
    private static final ThreadLocal<@Nullable RetryMark> BOUND = new ThreadLocal<>();

    private volatile boolean set;

    /** A mark that is not set. */
    public RetryMark() {}

    /** The mark of the request that this thread is working for, if any. */
    public static @Nullable RetryMark current() {
        return BOUND.get();
    }

    /** Makes a mark, or none, current until the binding is closed. */
    public static Binding bind(@Nullable RetryMark mark) {
        RetryMark before = BOUND.get();
        BOUND.set(mark);
        return () -> BOUND.set(before);
    }

    /** Sets a mark, if there is one. */
    public static void set(@Nullable RetryMark mark) {
        if (mark != null) {
            mark.set = true;
        }
    }

    /** Whether a call has given up after retrying. */
    public boolean isSet() {
        return set;
    }

    /** Restores the mark that was current before. */
    public interface Binding extends AutoCloseable {
        @Override
        void close();
    }
}
