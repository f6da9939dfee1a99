package dev.rideout.rabbitmq;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What is known of the messages whose connection ended under them, until they come again. The dispatcher's lock guards
 * it.
 *
 * <p>It knows one message of a key, and only if that is the first to come again. If an earlier one comes, because its
 * acknowledgement was lost, the later one must run after it once more.
 */
final class Leftovers {
    private static final int MOST = 50_000;

    sealed interface State {}

    /** Its handler is still running, or its dead letter is being written. */
    record Busy(Held held) implements State {}

    record Waiting(Progress progress) implements State {}

    record Done() implements State {}

    /** @param identified false if another message may have the same fingerprint */
    private record Entry(String fingerprint, boolean identified, State state) {}

    private final Map<String, Entry> bySlot = new LinkedHashMap<>();
    private final Map<Held, String> slotsOfBusy = new HashMap<>();

    /** For a message that still has the receipt of the lost connection. */
    void keep(Held held, State state) {
        Receipt receipt = held.receipt;
        boolean identified = held.message.identified || (receipt != null && receipt.isOfCopy());
        String fingerprint = held.message.fingerprint(identified);
        String slot = held.key == null ? fingerprint : slotOf(held.key);
        put(slot, new Entry(fingerprint, identified, state));
        if (state instanceof Busy) {
            slotsOfBusy.put(held, slot);
        }
    }

    /** For a message that was busy, and hasn't come again. */
    void update(Held held, State state) {
        String slot = slotsOfBusy.remove(held);
        Entry entry = slot == null ? null : bySlot.get(slot);
        if (slot != null && entry != null && entry.state().equals(new Busy(held))) {
            put(slot, new Entry(entry.fingerprint(), entry.identified(), state));
        }
    }

    private void put(String slot, Entry entry) {
        bySlot.remove(slot);
        if (entry.identified() || !(entry.state() instanceof Done)) {
            bySlot.put(slot, entry);
        }
        if (bySlot.size() > MOST) {
            bySlot.remove(bySlot.keySet().iterator().next());
        }
    }

    /** What is known of a message that has just come. */
    @Nullable
    State take(Received message, @Nullable String key, Receipt receipt) {
        if (bySlot.isEmpty()) {
            return null;
        }
        Entry entry = key == null ? null : bySlot.remove(slotOf(key));
        if ((key != null && entry == null) || !(message.envelope.isRedeliver() || receipt.isOfCopy())) {
            return null;
        }
        String fingerprint = message.fingerprint(message.identified);
        if (key == null) {
            entry = bySlot.remove(fingerprint);
        }
        if (entry == null || !entry.fingerprint().equals(fingerprint)) {
            return null;
        }
        if (entry.state() instanceof Busy busy) {
            slotsOfBusy.remove(busy.held());
        }
        return entry.state();
    }

    private static String slotOf(String key) {
        return "key " + key;
    }
}
