package dev.rideout.cli.drill.outbox;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The committed rows, compared with what the broker holds.
 *
 * @param lost messages that have a row, and never arrived
 * @param forgotten commits that the database confirmed, and has no row of
 * @param fromRolledBack messages that arrived, and have no row
 * @param outOfOrder messages that first arrived after a later one of their key
 * @param repeats the places, among all arrivals, of those that had arrived before
 */
record Audit(
        int rows, int arrivals, int lost, int forgotten, int fromRolledBack, int outOfOrder, List<Integer> repeats) {

    /** A committed transaction. Of two with the same key, the one with the lower turn committed first. */
    record Row(String messageId, int key, int turn) {}

    static Audit of(List<Row> rows, Set<String> confirmed, List<String> arrivals) {
        Map<String, Row> byId = new HashMap<>();
        rows.forEach(row -> byId.put(row.messageId(), row));
        Set<String> seen = new HashSet<>();
        Map<Integer, Integer> latestTurn = new HashMap<>();
        List<Integer> repeats = new ArrayList<>();
        int fromRolledBack = 0;
        int outOfOrder = 0;
        for (int place = 0; place < arrivals.size(); place++) {
            Row row = byId.get(arrivals.get(place));
            if (!seen.add(arrivals.get(place))) {
                repeats.add(place);
            } else if (row == null) {
                fromRolledBack++;
            } else if (latestTurn.merge(row.key(), row.turn(), Math::max) > row.turn()) {
                outOfOrder++;
            }
        }
        return new Audit(
                rows.size(),
                arrivals.size(),
                missing(byId.keySet(), seen),
                missing(confirmed, byId.keySet()),
                fromRolledBack,
                outOfOrder,
                repeats);
    }

    private static int missing(Set<String> expected, Set<String> found) {
        return (int) expected.stream().filter(id -> !found.contains(id)).count();
    }

    /** The duplicates from one place up to, and not including, another. */
    int duplicates(long from, long to) {
        return (int) repeats.stream().filter(at -> at >= from && at < to).count();
    }
}
