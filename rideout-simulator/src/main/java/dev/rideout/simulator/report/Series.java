package dev.rideout.simulator.report;

import java.util.Arrays;

/** Values over time, in fixed memory. When it is full, neighbours become one point with the larger value. */
final class Series {
    static final int MOST_POINTS = 256;

    private long[] times = new long[0];
    private float[] values = new float[0];
    private int size;
    private long width;

    /** Times never go back. */
    void add(long at, double value) {
        if (size == MOST_POINTS) {
            thin();
        }
        if (size > 0 && at - times[size - 1] < width) {
            values[size - 1] = Math.max(values[size - 1], (float) value);
            return;
        }
        if (size == times.length) {
            times = Arrays.copyOf(times, Math.max(8, size * 2));
            values = Arrays.copyOf(values, times.length);
        }
        times[size] = at;
        values[size++] = (float) value;
    }

    private void thin() {
        width = 1 + (times[size - 1] - times[0]) / (MOST_POINTS / 2);
        size = 0;
        // In place: the writing never overtakes the reading.
        for (int i = 0; i < MOST_POINTS; i++) {
            add(times[i], values[i]);
        }
    }

    int size() {
        return size;
    }

    long time(int index) {
        return times[index];
    }

    double value(int index) {
        return values[index];
    }

    boolean wasThinned() {
        return width > 0;
    }
}
