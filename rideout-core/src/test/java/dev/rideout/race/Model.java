package dev.rideout.race;

import org.jetbrains.lincheck.datastructures.Validate;

/** Operations for Lincheck to interleave, and promises that must hold afterwards. */
public abstract class Model {
    private volatile RuntimeException thrown;

    @Validate
    public final void validate() {
        if (thrown == null) {
            checkPromises();
        }
        if (thrown != null) {
            throw thrown;
        }
    }

    /** Runs alone. It can't be hidden from Lincheck, since identity hash codes differ out of its sight. */
    protected abstract void checkPromises();

    /** Lincheck takes an operation's exception for its result, and we compare no results. So it is kept for the end. */
    final void step(Runnable action) {
        try {
            action.run();
        } catch (RuntimeException e) {
            thrown = e;
        }
    }

    protected static void require(boolean holds, String promise) {
        if (!holds) {
            throw new AssertionError("Broken: " + promise);
        }
    }
}
