package dev.rideout.jdbc.fidelity;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongFunction;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/**
 * A claim about call sequences. {@code -Dfidelity.seed=N} sets the first seed, and {@code -Dfidelity.seeds=N} how many
 * are tried.
 */
interface Property {
    int MOST_REPORTED = 10;

    /**
     * How a sequence breaks the claim.
     *
     * @param calls how many of its calls it took
     * @param what the same for every sequence that breaks it in the same way
     */
    record Difference(int calls, String what, String detail) {
        static Difference at(int index, Call call, String vendor, String rideout) {
            return new Difference(
                    index + 1, call.target() + "." + call.name(), "vendor:  " + vendor + "\n  Rideout: " + rideout);
        }

        static Difference inData(int calls, String vendor, String rideout) {
            return new Difference(calls, "the committed data", "vendor:  " + vendor + "\n  Rideout: " + rideout);
        }
    }

    Optional<Difference> check(List<Call> calls) throws SQLException;

    /**
     * Fails with the seed and the shrunk calls of each different way in which the claim breaks.
     *
     * @param rare later seeds that reach cases which the first ones don't
     */
    default void holdsFor(int seeds, LongFunction<List<Call>> sequences, long... rare) throws SQLException {
        long first = Long.getLong("fidelity.seed", 1);
        long end = first + Integer.getInteger("fidelity.seeds", seeds);
        Map<String, String> reports = new LinkedHashMap<>();
        for (long seed : LongStream.concat(LongStream.range(first, end), LongStream.of(rare))
                .toArray()) {
            if (reports.size() == MOST_REPORTED) {
                break;
            }
            List<Call> calls = sequences.apply(seed);
            Optional<Difference> difference = check(calls);
            if (difference.isPresent() && !reports.containsKey(difference.get().what())) {
                reports.put(difference.get().what(), "Seed " + seed + shrink(calls, difference.get()));
            }
        }
        if (!reports.isEmpty()) {
            throw new AssertionError("\n" + String.join("\n", reports.values()));
        }
    }

    private String shrink(List<Call> all, Difference found) throws SQLException {
        Difference difference = found;
        List<Call> calls = all.subList(0, found.calls());
        for (int size : new int[] {32, 16, 8, 4, 2, 1}) {
            for (int end = calls.size(); end > 0; end = Math.min(end - size, calls.size())) {
                List<Call> fewer = new ArrayList<>(calls);
                fewer.subList(Math.max(0, end - size), end).clear();
                Optional<Difference> still =
                        check(fewer).filter(other -> other.what().equals(found.what()));
                if (still.isPresent()) {
                    difference = still.get();
                    calls = fewer.subList(0, difference.calls());
                }
            }
        }
        return " differs in " + difference.what() + ":\n"
                + calls.stream().map(call -> "    " + call + "\n").collect(Collectors.joining())
                + "  " + difference.detail();
    }
}
