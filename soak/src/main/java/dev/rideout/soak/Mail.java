package dev.rideout.soak;

import java.util.Map;
import java.util.TreeMap;

/**
 * Audits a lane's messages in fixed memory. The committed messages of a key count from 1, and a position that was
 * rolled back is used again by another operation. So the data and all destinations must agree on whose each position is.
 */
final class Mail {
    static final String KAFKA = "kafka";
    static final String HANDLER = "handler";
    /** How many positions of each key are remembered. */
    static final int WINDOW = 4096;

    private static final class Key {
        final long[] operations = new long[WINDOW];
        final long[] positions = new long[WINDOW];
        final Map<String, Long> delivered = new TreeMap<>(Map.of(KAFKA, 0L, HANDLER, 0L));
        long committed;
    }

    private final String lane;
    private final Tally tally;
    private final Map<Integer, Key> keys = new TreeMap<>();

    Mail(String lane, Tally tally) {
        this.lane = lane;
        this.tally = tally;
    }

    static String payload(long position, long operation) {
        return position + " " + operation;
    }

    synchronized void committed(int key, long position, long operation) {
        Key known = claim("the data", key, position, operation);
        known.committed = Math.max(known.committed, position);
        tally.count("messages committed");
    }

    synchronized void arrived(String destination, String key, String payload) {
        String[] parts = payload.split(" ", 2);
        long position = Long.parseLong(parts[0]);
        Key known = claim(destination, Integer.parseInt(key), position, Long.parseLong(parts[1]));
        long last = known.delivered.getOrDefault(destination, 0L);
        if (position > last + 1) {
            tally.violated(
                    lane,
                    Violation.MESSAGE_OUT_OF_ORDER,
                    "%s got message %d of key %s after %d".formatted(destination, position, key, last));
        }
        known.delivered.merge(destination, position, Math::max);
        tally.count((position > last ? "messages delivered to " : "messages repeated to ") + destination);
    }

    private Key claim(String witness, int key, long position, long operation) {
        Key known = keys.computeIfAbsent(key, absent -> new Key());
        int slot = (int) (position % WINDOW);
        if (known.positions[slot] < position) {
            known.positions[slot] = position;
            known.operations[slot] = operation;
        } else if (known.positions[slot] > position) {
            tally.violated(
                    lane, Violation.HUNG, "%s is over %d messages behind on key %d".formatted(witness, WINDOW, key));
        } else if (known.operations[slot] != operation) {
            tally.violated(
                    lane,
                    Violation.MESSAGE_FROM_ROLLBACK,
                    "message %d of key %d came from operation %d, and %s has it from %d"
                            .formatted(position, key, known.operations[slot], witness, operation));
        }
        return known;
    }

    /** For the end, when every operation has been audited and the outbox is empty. */
    synchronized void checkComplete() {
        keys.forEach((name, key) -> key.delivered.forEach((destination, last) -> {
            if (last != key.committed) {
                tally.violated(
                        lane,
                        last < key.committed ? Violation.MESSAGE_LOST : Violation.MESSAGE_FROM_ROLLBACK,
                        "%s got %d messages of key %d, of %d committed"
                                .formatted(destination, last, name, key.committed));
            }
        }));
    }
}
