package dev.rideout.simulator.report;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** The files to read: oldest first, which puts rotated ones in order, and each only once. */
final class Sources {
    static final int MOST_FILES = 1000;

    private record Source(Path path, long firstAt, long size) {
        /** The same file by any name, or a copy that was taken when it was shorter. */
        boolean holds(Source other) throws IOException {
            if (firstAt != other.firstAt) {
                return false;
            }
            long differsAt = Files.mismatch(path, other.path);
            return differsAt == -1 || differsAt >= other.size;
        }
    }

    private Sources() {}

    static List<Path> inOrder(List<Path> given) throws IOException {
        if (given.isEmpty() || given.size() > MOST_FILES) {
            throw new IllegalArgumentException("Give from 1 to " + MOST_FILES + " journals, not " + given.size() + ".");
        }
        List<Source> all = new ArrayList<>();
        for (Path path : given) {
            check(path);
            try (var reader = new JournalReader(path)) {
                Entry first = reader.next();
                all.add(new Source(path, first == null ? -1 : first.at(), Files.size(path)));
            }
        }
        all.sort(Comparator.comparingLong(Source::firstAt).thenComparingLong(source -> -source.size()));
        List<Source> kept = new ArrayList<>();
        for (Source source : all) {
            if (!isAmong(kept, source)) {
                kept.add(source);
            }
        }
        return kept.stream().map(Source::path).toList();
    }

    private static boolean isAmong(List<Source> kept, Source source) throws IOException {
        for (Source earlier : kept) {
            if (earlier.holds(source)) {
                return true;
            }
        }
        return false;
    }

    private static void check(Path path) {
        if (!Files.exists(path)) {
            throw new IllegalArgumentException("There is no file " + path + ".");
        }
        if (Files.isDirectory(path)) {
            throw new IllegalArgumentException(path + " is a folder. Name the journals in it, as in app.jsonl*.");
        }
        if (!Files.isRegularFile(path)) {
            throw new IllegalArgumentException(path + " is a pipe or a device. Save the journal to a file first.");
        }
        if (!Files.isReadable(path)) {
            throw new IllegalArgumentException("No permission to read " + path + ".");
        }
    }
}
