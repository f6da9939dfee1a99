package dev.rideout.simulator.report;

import java.util.List;

/**
 * Takes a report's words and tables, without its charts. Any text may come from a journal, so a sheet makes it safe
 * for where it goes.
 *
 * <pre>{@code
 * OutageReport.read(journals).writeOn(terminalSheet);
 * }</pre>
 */
public interface Sheet {
    /** Starts a section. */
    void heading(String text);

    /** Starts a part of a section. */
    void subheading(String text);

    /** Running text. */
    void paragraph(String text);

    /** A caveat. */
    void note(String text);

    /** Lines to copy. */
    void code(String text);

    /** Each row is as long as the header. */
    void table(List<String> header, List<List<String>> rows);
}
