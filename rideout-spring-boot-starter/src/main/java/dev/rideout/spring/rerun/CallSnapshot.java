package dev.rideout.spring.rerun;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.ClassUtils;

/**
 * A call's arguments and open entity managers, as they were before its first attempt. A rollback undoes the rows but not
 * the objects, and an entity that keeps the id of a row that was never committed would be merged over whoever gets it next.
 *
 * <p>Each method returns why the call can't run again, or null if it can. A reason names classes and fields, never a value.
 */
public final class CallSnapshot {
    private static final boolean HIBERNATE =
            isPresent("org.springframework.orm.jpa.EntityManagerHolder") && isPresent("org.hibernate.Session");

    private final List<SavedContents> saved;
    private final @Nullable OpenEntityManagers managers;
    private final @Nullable String oneUse;
    private final @Nullable String obstacle;

    /** Takes the snapshot. It runs no SQL, and no getter of the application's. */
    public CallSnapshot(@Nullable Object[] arguments, SingletonBeans beans, boolean startsTransaction) {
        ObjectGraph graph = new ObjectGraph(arguments, beans);
        saved = graph.saved();
        oneUse = graph.oneUse();
        // The entity manager of the caller's transaction is no part of this call's rollback.
        managers = HIBERNATE && !TransactionSynchronizationManager.isActualTransactionActive()
                ? new OpenEntityManagers()
                : null;
        obstacle = graph.gap() != null || managers == null
                ? graph.gap()
                : managers.obstacle(graph.objects(), startsTransaction);
    }

    private static boolean isPresent(String type) {
        return ClassUtils.isPresent(type, CallSnapshot.class.getClassLoader());
    }

    /** Puts everything back after an attempt that committed nothing. If some change may not be undone, none is. */
    public @Nullable String restore() {
        String reason = obstacle != null ? obstacle : firstChange(each -> true, true);
        if (reason != null) {
            return reason;
        }
        if (managers != null) {
            managers.clear();
        }
        try {
            // Fields come first, since a set or a map finds its members by them.
            List<SavedContents> left = new ArrayList<>(saved);
            left.removeIf(each -> each.contents() instanceof Contents.Fields && each.restore());
            left.removeIf(SavedContents::restore);
            // A view that can't be written to is right again once the collection behind it is.
            left.removeIf(SavedContents::restore);
            return left.isEmpty()
                    ? null
                    : changed(left.get(0).holder().getClass().getTypeName());
        } catch (RuntimeException e) {
            return "putting its arguments back failed with " + e.getClass().getName();
        }
    }

    /** For a call that may run again only if nothing needs to be put back. */
    public @Nullable String checkUnchanged() {
        return obstacle != null ? obstacle : firstChange(each -> true, false);
    }

    /** For a call whose changes all stand, which needs only that its streams and iterators aren't used up. */
    public @Nullable String checkUnconsumed() {
        return oneUse != null
                ? ObjectGraph.usedUp(oneUse)
                : firstChange(
                        each -> !each.access().isShared()
                                && Shape.ofObject(each.holder()).kind() == Shape.Kind.CURSOR,
                        false);
    }

    /** For a call that may have rolled back a transaction where nobody saw it. */
    public @Nullable String checkEntitiesUnchanged() {
        return firstChange(each -> Shape.ofObject(each.holder()).kind() == Shape.Kind.ENTITY, false);
    }

    /** Adds a reason to the failure that the caller gets, so that its stack trace says why there was no other attempt. */
    public static void explain(Throwable failure, String method, String reason) {
        failure.addSuppressed(new NotRunAgain("Rideout did not run " + method + " again, since " + reason + "."));
    }

    private @Nullable String firstChange(Predicate<SavedContents> among, boolean exceptUndoable) {
        for (SavedContents each : saved) {
            String change;
            try {
                change = among.test(each) ? each.change(exceptUndoable) : null;
            } catch (RuntimeException e) {
                // It could be read before the attempt.
                change = each.holder().getClass().getTypeName();
            }
            if (change != null) {
                return changed(change);
            }
        }
        return null;
    }

    private static String changed(String what) {
        return what + " in its arguments has changed, and can't safely be put back";
    }

    private static final class NotRunAgain extends RuntimeException {
        NotRunAgain(String message) {
            super(message, null, false, false);
        }
    }
}
