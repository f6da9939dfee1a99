package dev.rideout.jdbc.endpoint;

/** The values of the setting {@code guard}. */
public enum GuardMode {
    /** Installs the guard where that is harmless, and otherwise runs without it. */
    AUTO,
    /** As {@link #AUTO}, but nothing is written without it. */
    REQUIRED,
    /** Uses a guard that is there, and never runs DDL. */
    EXISTING,
    /** Never looks for one. */
    OFF;

    boolean runsDdl() {
        return this == AUTO || this == REQUIRED;
    }
}
