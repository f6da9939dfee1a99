package dev.rideout.soak;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One unit of work as the application lived it: what it wrote, and what it was told. */
final class Operation {
    final long id;
    final String name;
    final List<Entry> entries = new ArrayList<>();
    /** What the application was given as the generated key of line 0, or 0 if it didn't ask. */
    long key;

    @Nullable
    SQLException error;

    /** Hands the other fields from the worker to the audit. */
    volatile boolean finished;

    Operation(long id, String name) {
        this.id = id;
        this.name = name;
    }

    @Override
    public String toString() {
        return name + " " + id + (error == null ? ", acknowledged," : ", which failed with " + error + ",");
    }
}
