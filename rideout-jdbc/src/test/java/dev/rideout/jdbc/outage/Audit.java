package dev.rideout.jdbc.outage;

import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Compares what callers were told with what the ledger holds. */
record Audit(int errors, int lost, int doubled, int failedButApplied) {
    static final Audit CLEAN = new Audit(0, 0, 0, 0);

    static Audit of(Set<Long> acknowledgedWrites, Set<Long> failed, List<Long> ledger) {
        Set<Long> applied = new HashSet<>(ledger);
        return new Audit(
                failed.size(),
                (int) acknowledgedWrites.stream()
                        .filter(op -> !applied.contains(op))
                        .count(),
                ledger.size() - applied.size(),
                (int) failed.stream().filter(applied::contains).count());
    }
}
