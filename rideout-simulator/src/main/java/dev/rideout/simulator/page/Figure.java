package dev.rideout.simulator.page;

/** A headline tile, such as {@code new Figure("Errors", "0")}. */
public record Figure(String label, String value) {}
