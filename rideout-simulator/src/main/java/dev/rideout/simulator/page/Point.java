package dev.rideout.simulator.page;

/** A value at a place on the x axis, such as {@code new Point(1.5, 200)}. A y of NaN leaves a gap in a line. */
public record Point(double x, double y) {
    public Point {
        if (!Double.isFinite(x) || Double.isInfinite(y)) {
            throw new IllegalArgumentException("A point must be finite, but it is (" + x + ", " + y + ").");
        }
    }
}
