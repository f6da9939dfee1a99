package dev.rideout.testkit.clock;

import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A heap, by time and then by order of arrival. A simulation adds and cancels tens of millions of tasks: a
 * PriorityQueue takes linear time to remove one, and a TreeSet spent a fifth of the run on staying balanced.
 */
final class Agenda<T extends Agenda.Item> {
    private static final int ABSENT = -1;
    private static final int FAN_OUT = 4;

    /** It knows its place in the heap, so that removing it needs no search. */
    abstract static class Item {
        final long at;
        private long order;
        private int place = ABSENT;

        Item(long at) {
            this.at = at;
        }
    }

    private @Nullable Item[] heap = new Item[64];
    /** Each item's time, in the same order. Comparing these spares a cache miss for each item passed. */
    private long[] times = new long[heap.length];

    private int size;
    private long added;

    int size() {
        return size;
    }

    void add(T entry) {
        Item item = entry;
        item.order = added++;
        if (size == heap.length) {
            heap = Arrays.copyOf(heap, 2 * size);
            times = Arrays.copyOf(times, 2 * size);
        }
        rise(item, size++);
    }

    /** Removes and returns the first item, unless it is later than {@code end}. */
    @SuppressWarnings("unchecked") // Only add puts items in.
    @Nullable
    T takeDue(long end) {
        if (size == 0 || times[0] > end) {
            return null;
        }
        Item first = at(0);
        remove(first);
        return (T) first;
    }

    /** Does nothing if the item has left already. */
    void remove(Item item) {
        int hole = item.place;
        if (hole == ABSENT) {
            return;
        }
        item.place = ABSENT;
        Item last = at(--size);
        heap[size] = null;
        if (hole < size) {
            rise(last, sink(last, hole));
        }
    }

    /** Moves a hole down past all that precede the item, and returns where it ends. */
    private int sink(Item item, int from) {
        int hole = from;
        for (int first = hole * FAN_OUT + 1; first < size; first = hole * FAN_OUT + 1) {
            int least = first;
            for (int child = first + 1; child < Math.min(size, first + FAN_OUT); child++) {
                if (times[child] == times[least] ? precedes(child, at(least)) : times[child] < times[least]) {
                    least = child;
                }
            }
            if (!precedes(least, item)) {
                break;
            }
            put(at(least), times[least], hole);
            hole = least;
        }
        return hole;
    }

    private void rise(Item item, int from) {
        int hole = from;
        while (hole > 0 && !precedes((hole - 1) / FAN_OUT, item)) {
            int parent = (hole - 1) / FAN_OUT;
            put(at(parent), times[parent], hole);
            hole = parent;
        }
        put(item, item.at, hole);
    }

    private boolean precedes(int place, Item item) {
        return times[place] == item.at ? at(place).order < item.order : times[place] < item.at;
    }

    private void put(Item item, long time, int place) {
        heap[place] = item;
        times[place] = time;
        item.place = place;
    }

    private Item at(int place) {
        return Objects.requireNonNull(heap[place]);
    }
}
