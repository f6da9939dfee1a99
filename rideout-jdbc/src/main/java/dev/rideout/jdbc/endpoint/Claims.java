package dev.rideout.jdbc.endpoint;

import java.lang.ref.WeakReference;

/**
 * Remembers, for each thread, a transaction in which it keeps others out. What the thread does meanwhile on another
 * connection may rely on that, as a Flyway migration does, and an outage ends the claim without a word.
 */
public final class Claims {
    /** Weak, so that a thread keeps no connection alive. */
    @SuppressWarnings("ThreadLocalUsage")
    private final ThreadLocal<WeakReference<Claim>> outermost = new ThreadLocal<>();

    /** A transaction with an advisory lock or rows from SKIP LOCKED. */
    public interface Claim {
        /** Whether the application has yet to end it. */
        boolean isOpen();
    }

    /** This thread makes a claim. */
    public void make(Claim claim) {
        if (!hasOther(claim)) {
            outermost.set(new WeakReference<>(claim));
        }
    }

    /** Whether this thread has an open claim besides this one. */
    @SuppressWarnings("ReferenceEquality")
    public boolean hasOther(Claim own) {
        WeakReference<Claim> known = outermost.get();
        Claim claim = known == null ? null : known.get();
        return claim != null && claim != own && claim.isOpen();
    }
}
