package dev.rideout.simulator.report;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** The entries of one file, a line at a time, in a buffer of fixed size. */
final class JournalReader implements Closeable {
    static final int LONGEST_LINE = 64 << 10;

    /** A file that shows no entry in this many lines is something else. */
    private static final int PATIENCE = 20;

    private static final String OPENING = "{\"v\":";

    private final Path path;
    private final InputStream in;
    private final byte[] buffer = new byte[LONGEST_LINE];
    private int filled;
    private int start;
    private int end = -1;
    private boolean tooLong;
    private long line;
    private boolean proven;
    private boolean foreign;
    private long damaged;
    private long oversized;

    JournalReader(Path path) throws IOException {
        this.path = path;
        this.in = Files.newInputStream(path);
    }

    long damaged() {
        return damaged;
    }

    long oversized() {
        return oversized;
    }

    /** Returns null at the end of the file. */
    @Nullable
    Entry next() throws IOException {
        while (nextLine()) {
            line++;
            Entry entry = entry();
            if (entry != null && entry.isNewer() && (proven || entry.fields().containsKey("event"))) {
                throw new IllegalArgumentException(path + ", line " + line + ", is in version " + entry.text("v")
                        + " of the journal format, and this Rideout reads version " + Entry.VERSION
                        + ". Use a newer Rideout.");
            }
            if (entry != null && !entry.isNewer()) {
                proven = true;
                return entry;
            }
            foreign |= entry != null;
            if (!proven && foreign && damaged + oversized >= PATIENCE) {
                break;
            }
        }
        if (!proven && foreign) {
            throw new IllegalArgumentException(path + " is not a Rideout journal. Give the file that the setting"
                    + " 'journal' names: UTF-8, not compressed, one JSON event on each line.");
        }
        return null;
    }

    private @Nullable Entry entry() {
        if (tooLong) {
            oversized++;
            foreign = true;
            return null;
        }
        Entry whole = Entry.parse(buffer, start, end);
        if (whole != null) {
            return whole;
        }
        // One char for each byte, so that an index in the text is one in the buffer.
        String text = new String(buffer, start, end - start, ISO_8859_1);
        String content = text.replace("\u00ef\u00bb\u00bf", "").strip();
        if (content.isEmpty()) {
            return null;
        }
        damaged++;
        foreign |= content.endsWith("}") || !(content.startsWith(OPENING) || OPENING.startsWith(content));
        // Another process may have appended a whole line to the half that a crash left.
        int last = text.lastIndexOf(OPENING);
        return last > 0 ? Entry.parse(buffer, start + last, end) : null;
    }

    private boolean nextLine() throws IOException {
        tooLong = false;
        start = Math.min(end + 1, filled);
        end = start;
        while (true) {
            while (end < filled && buffer[end] != '\n') {
                end++;
            }
            if (end < filled) {
                return true;
            }
            if (end - start == buffer.length) {
                tooLong = true;
                start = end;
            }
            System.arraycopy(buffer, start, buffer, 0, end - start);
            end -= start;
            start = 0;
            filled = end + in.readNBytes(buffer, end, buffer.length - end);
            if (filled == end) {
                return end > 0 || tooLong;
            }
        }
    }

    @Override
    public void close() throws IOException {
        in.close();
    }
}
