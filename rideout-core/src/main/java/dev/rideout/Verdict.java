package dev.rideout;

import dev.rideout.spi.Causes;
import dev.rideout.spi.Judged;
import dev.rideout.spi.Judged.Note;
import dev.rideout.spi.OutageSign;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** What a failure proves, and what else follows from it. The built-in classification is here. */
record Verdict(Failure failure, Trait trait, Set<Note> notes) {
    /** What sets a failure apart from others of its kind. */
    enum Trait {
        NONE,
        /** No connection could be made. */
        UNREACHABLE,
        /** A healthy server chose this transaction as a deadlock's victim. */
        DEADLOCK,
        /** Only the whole transaction can be run again, so no inner retry has settled it. */
        RUN_AGAIN,
        /** Rideout has waited or retried for this as long as it may. */
        SPENT,
        /** A commit may have landed. Nothing may retry it, or hide it behind a fallback. */
        UNKNOWN_OUTCOME,
        /** The caller lost interest, which says nothing of the server. */
        ABANDONED
    }

    static final Verdict MAYBE_APPLIED = new Verdict(Failure.maybeApplied(), Trait.NONE);
    static final Verdict ABANDONED = new Verdict(Failure.permanent(), Trait.ABANDONED);

    private static final Verdict PERMANENT = new Verdict(Failure.permanent(), Trait.NONE);
    private static final Verdict UNREACHABLE = new Verdict(Failure.neverApplied(), Trait.UNREACHABLE);

    Verdict(Failure failure, Trait trait) {
        this(failure, trait, Set.of());
    }

    /** The operation's own ruling on its last attempt, if it gives one. */
    static @Nullable Verdict givenBy(Operation<?, ?> operation) {
        Judged.Ruling ruling = operation instanceof Judged judged ? judged.ruling() : null;
        if (ruling == null) {
            return null;
        }
        Set<Note> notes = ruling.notes();
        return notes.contains(Note.ABANDONED)
                ? ABANDONED
                : new Verdict(ruling.failure(), notes.contains(Note.RETRIED) ? Trait.SPENT : Trait.NONE, notes);
    }

    /** The outermost cause that we recognise decides, since it knows most about how far the operation got. */
    static Verdict of(List<Throwable> chain) {
        if (chain.stream().anyMatch(cause -> Causes.sqlState(cause).equals(Optional.of("08007")))) {
            return new Verdict(Failure.maybeApplied(), Trait.UNKNOWN_OUTCOME);
        }
        for (Throwable cause : chain) {
            Optional<String> state = Causes.sqlState(cause);
            if (state.isPresent()) {
                return ofSqlState(state.get());
            } else if (cause instanceof InterruptedException
                    || cause instanceof WaitInterruptedException
                    || cause instanceof CancellationException) {
                return ABANDONED;
            } else if (cause instanceof RejectedException
                    // A client that may throw only IOException has to wrap its rejections.
                    || (cause instanceof IOException && cause.getCause() instanceof RejectedException)) {
                return new Verdict(Failure.overloaded(Duration.ZERO), Trait.SPENT);
            } else if (OutageSign.of(cause) == OutageSign.UNREACHABLE) {
                return UNREACHABLE;
            } else if (cause instanceof IOException || cause instanceof TimeoutException) {
                return MAYBE_APPLIED;
            }
        }
        return PERMANENT;
    }

    private static Verdict ofSqlState(String state) {
        return switch (state) {
            case "40001" -> new Verdict(Failure.neverApplied(), Trait.RUN_AGAIN);
            case "40P01" -> new Verdict(Failure.neverApplied(), Trait.DEADLOCK);
            default ->
                switch (OutageSign.ofSqlState(state)) {
                    case TURNED_AWAY -> new Verdict(Failure.neverApplied(), Trait.SPENT);
                    case UNREACHABLE -> UNREACHABLE;
                    case CUT -> MAYBE_APPLIED;
                    case NONE -> PERMANENT;
                };
        };
    }

    Failure.Kind kind() {
        return failure.kind();
    }

    /** A nested call's failure proves nothing about the steps before it, nor that our own server is unreachable. */
    Verdict ofNestedCall() {
        Failure.Kind kind = kind() == Failure.Kind.NEVER_APPLIED ? Failure.Kind.MAYBE_APPLIED : kind();
        return new Verdict(
                new Failure(kind, failure.retryAfter()), trait == Trait.UNREACHABLE ? Trait.NONE : trait, notes);
    }
}
