package dev.rideout.simulator.page;

/** A stretch of the x axis, such as {@code new Span(2, 7, "open", Tone.BAD)}, or an instant if its ends are equal. */
public record Span(double from, double to, String label, Tone tone) {
    public Span {
        if (!Double.isFinite(from) || !Double.isFinite(to) || to < from) {
            throw new IllegalArgumentException(
                    "A span must be finite and run forwards, but it runs from " + from + " to " + to + ".");
        }
    }
}
