package dev.rideout.spi;

import dev.rideout.Clock;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The attempt that is running on this thread, through which nested calls learn its limit and report back. Its
 * <em>deadline</em> may be a default, and binds only those who ask for it. Its <em>limit</em> is one that the user set, and
 * binds every nested call.
 *
 * <pre>{@code
 * Scope attempt = Scope.current().enter(clock, deadlineNanos, limitNanos);
 * try { return operation.run(); } finally { attempt.exit(); }
 * }</pre>
 */
public final class Scope {
    /** The span, in nanoseconds, that stands for no limit. It is far longer than any setting, and safe to add to a time. */
    public static final long NO_LIMIT = Long.MAX_VALUE / 2;

    private static final ThreadLocal<Stack> STACK = ThreadLocal.withInitial(Stack::new);

    private static final class Stack {
        final Scope root = new Scope(this, null);
        Scope top = root;
    }

    private final Stack stack;
    private final @Nullable Scope parent;
    /** Kept for the next attempt at that depth, so that a successful call allocates nothing. */
    private @Nullable Scope spare;

    private @Nullable Clock clock;
    private long deadline;
    private long limit;
    private boolean nested;
    private @Nullable Object spent;

    private Scope(Stack stack, @Nullable Scope parent) {
        this.stack = stack;
        this.parent = parent;
    }

    /** The innermost attempt on this thread. Outside any, a scope without a deadline. */
    public static Scope current() {
        return STACK.get().top;
    }

    /** Begins an attempt inside this scope, which must be current. The result is valid until the next one begins. */
    public Scope enter(Clock clock, long deadline, long limit) {
        Scope inner = spare;
        if (inner == null) {
            inner = new Scope(stack, this);
            spare = inner;
        }
        return inner.begin(clock, deadline, limit);
    }

    /** Like {@link #enter}, for an attempt that goes on after {@link #exit}: the result stays valid. */
    public Scope enterAsync(Clock clock, long deadline, long limit) {
        return new Scope(stack, this).begin(clock, deadline, limit);
    }

    private Scope begin(Clock clock, long deadline, long limit) {
        this.clock = clock;
        this.deadline = deadline;
        this.limit = limit;
        nested = false;
        spent = null;
        stack.top = this;
        return this;
    }

    /** Makes the enclosing scope current again. */
    public void exit() {
        stack.top = parent == null ? stack.root : parent;
    }

    /** Shortens a time span, which starts at {@code now} on the given clock, so that it ends by this attempt's limit. */
    public long cap(Clock on, long now, long nanos) {
        Clock own = clock;
        if (own == null) {
            return nanos;
        }
        return Math.max(0, Math.min(nanos, limit - (own.equals(on) ? now : own.nanoTime())));
    }

    /** This attempt's limit; empty outside any, or if the user set none. */
    public Optional<Deadline> limit() {
        Clock own = clock;
        return own == null || limit - own.nanoTime() > Settings.LONGEST.toNanos()
                ? Optional.empty()
                : Optional.of(Deadline.at(own, limit));
    }

    /** The time that this attempt has left until its deadline; empty outside any. */
    public Optional<Duration> remaining() {
        return Optional.ofNullable(clock).map(own -> Deadline.at(own, deadline).remaining());
    }

    /** Notes that this attempt made a call of its own, so that part of it may have been applied. */
    public void noteNestedCall() {
        nested = true;
    }

    /** Whether {@link #noteNestedCall} was called. */
    public boolean madeNestedCall() {
        return nested;
    }

    /** Notes the result or exception that a nested call gave up on. Not all of them can carry a mark. */
    public void noteRetried(Object outcome) {
        if (parent != null) {
            spent = outcome;
        }
    }

    /** Returns what {@link #noteRetried} was last given, and forgets it. */
    public @Nullable Object takeRetried() {
        Object outcome = spent;
        spent = null;
        return outcome;
    }
}
