package dev.rideout.soak;

import java.util.Set;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.Collectors;

/** What to run. {@code lanes} are for each vendor. */
record Plan(long seed, int faults, Set<Vendor> vendors, int lanes) {
    /** Each actor has dice of its own, so that its choices don't depend on when the others run. */
    RandomGenerator dice(String actor) {
        return new SplittableRandom(31 * new SplittableRandom(seed).nextLong() + actor.hashCode());
    }

    String command() {
        return "scripts/soak --seed %d --faults %d --db %s --lanes %d"
                .formatted(
                        seed, faults, vendors.stream().map(Vendor::toString).collect(Collectors.joining(",")), lanes);
    }
}
