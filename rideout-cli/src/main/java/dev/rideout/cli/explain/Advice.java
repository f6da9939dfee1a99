package dev.rideout.cli.explain;

import java.util.List;

/** The parts of a runbook that depend on what is guarded, in Markdown. */
sealed interface Advice permits DatabaseAdvice, CallAdvice {
    String summary();

    /** What the flowchart has no room for. */
    List<String> flow();

    /** The time that the worst case doesn't count. */
    List<String> beyondTheDeadline();

    /** Rows of: the error, what happened, what it means for the data, and what to do. */
    List<List<String>> errors();

    /** Rows of: the alert, what it means, and what to do. */
    List<List<String>> alerts();

    /** Where an operator finds the circuit. */
    String forcing();
}
