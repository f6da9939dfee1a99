package dev.rideout.outbox.store;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.stream.LongStream;

/**
 * Keys that lie close together. PostgreSQL descends its index once for each key of a list, which costs several times as
 * much as walking from the first to the last, and passing over those in between.
 *
 * @param members a bit for each key, counted from the first
 */
record Stretch(long first, long last, BitSet members) {
    /** Fewer aren't worth a statement of their own. */
    static final int FEWEST = 128;

    /** So a walk passes over a bounded number of rows for each that it wants. */
    static final int LONGEST_STEP = 32;

    /** Each key is either in one stretch or scattered. */
    @SuppressWarnings("ArrayRecordComponent")
    record Split(List<Stretch> stretches, long[] scattered) {}

    static Split split(long[] keys) {
        long[] sorted = keys.clone();
        Arrays.sort(sorted);
        List<Stretch> stretches = new ArrayList<>();
        LongStream.Builder scattered = LongStream.builder();
        int from = 0;
        for (int to = 1; to <= sorted.length; to++) {
            if (to < sorted.length && sorted[to] <= sorted[to - 1] + LONGEST_STEP) {
                continue;
            }
            if (to - from < FEWEST) {
                Arrays.stream(sorted, from, to).forEach(scattered);
            } else {
                stretches.add(of(sorted, from, to));
            }
            from = to;
        }
        return new Split(stretches, scattered.build().toArray());
    }

    private static Stretch of(long[] sorted, int from, int to) {
        BitSet members = new BitSet();
        for (int i = from; i < to; i++) {
            members.set((int) (sorted[i] - sorted[from]));
        }
        return new Stretch(sorted[from], sorted[to - 1], members);
    }

    /** True of exactly these keys. Whatever the plan, the CASE asks for no bit that isn't there. */
    static String condition(String column) {
        return """
                %1$s BETWEEN ? AND ?
                AND CASE WHEN %1$s BETWEEN ? AND ? THEN get_bit(?, CAST(%1$s - ? AS INTEGER)) END > 0""".formatted(column);
    }

    List<Object> arguments() {
        return List.of(first, last, first, last, members.toByteArray(), first);
    }
}
