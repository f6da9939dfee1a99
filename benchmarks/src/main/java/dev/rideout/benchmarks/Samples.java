package dev.rideout.benchmarks;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;

/** Measurements of one thing. */
final class Samples {
    private final List<Double> values = new ArrayList<>();

    void add(double value) {
        values.add(value);
    }

    double quantile(double share) {
        Collections.sort(values);
        return values.get((int) Math.round(share * (values.size() - 1)));
    }

    /** The median, then the quartiles, which of three values are the lowest and the highest. */
    String spread(String number) {
        double median = quantile(0.5);
        int outside = (values.size() - 1) / 4;
        return String.format(
                Locale.ROOT,
                "#  (# to #)".replace("#", number),
                median,
                values.get(outside),
                values.get(values.size() - 1 - outside));
    }
}
