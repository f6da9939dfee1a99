package dev.rideout.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** The checkout's own files. */
public final class Sources {
    /** Files come and go in these while tests run, which would break a walk. */
    private static final Set<String> SKIPPED = Set.of("target", ".git");

    private Sources() {}

    /** The files at or below a path, in order. */
    public static List<Path> under(Path path) throws IOException {
        if (!Files.isDirectory(path)) {
            return Files.exists(path) ? List.of(path) : List.of();
        }
        var files = new ArrayList<Path>();
        try (Stream<Path> children = Files.list(path)) {
            for (Path child : children.sorted().toList()) {
                if (!SKIPPED.contains(child.getFileName().toString())) {
                    files.addAll(under(child));
                }
            }
        }
        return files;
    }
}
