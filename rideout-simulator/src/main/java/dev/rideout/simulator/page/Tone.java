package dev.rideout.simulator.page;

/** What a colour means, as in {@code new Span(2, 7, "open", Tone.BAD)}. The page picks one for light and for dark. */
public enum Tone {
    GOOD,
    WAIT,
    BAD,
    RECOVERING,
    NEUTRAL
}
