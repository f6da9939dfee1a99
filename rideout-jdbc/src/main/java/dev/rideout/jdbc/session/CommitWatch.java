package dev.rideout.jdbc.session;

import dev.rideout.jdbc.endpoint.Endpoint;
import org.jspecify.annotations.Nullable;

/** Sees what one thread commits, on any connection, while it runs work that may be run again. */
public final class CommitWatch implements AutoCloseable {
    private static final ThreadLocal<CommitWatch> CURRENT = new ThreadLocal<>();

    private final @Nullable CommitWatch outer = CURRENT.get();
    private boolean committed;
    private @Nullable Endpoint last;

    private CommitWatch() {}

    public static CommitWatch open() {
        CommitWatch watch = new CommitWatch();
        CURRENT.set(watch);
        return watch;
    }

    /** This thread has committed something, or may have. */
    public static void noteCommit() {
        CommitWatch watch = CURRENT.get();
        if (watch != null) {
            watch.committed = true;
        }
    }

    static void noteEnding(Endpoint endpoint, boolean committed) {
        CommitWatch watch = CURRENT.get();
        if (watch != null) {
            watch.last = endpoint;
            watch.committed |= committed;
        }
    }

    static boolean isOpen() {
        return CURRENT.get() != null;
    }

    public boolean committed() {
        return committed;
    }

    /** The database whose transaction ended last, which is the outermost. */
    public @Nullable Endpoint endpoint() {
        return last;
    }

    @Override
    public void close() {
        if (outer == null) {
            CURRENT.remove();
        } else {
            outer.committed |= committed;
            CURRENT.set(outer);
        }
    }
}
