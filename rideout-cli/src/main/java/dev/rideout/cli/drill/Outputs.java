package dev.rideout.cli.drill;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import dev.rideout.cli.command.UsageException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Optional;

/** The files that a drill is to write. They are tried at once, so that no drill is run for nothing. */
record Outputs(Optional<Path> html, Optional<Path> journal) {
    private static final String JOURNAL_OPENING = "{\"v\":";

    Outputs {
        if (html.isPresent() && html.map(Outputs::plain).equals(journal.map(Outputs::plain))) {
            throw new UsageException("--html and --journal name the same file.");
        }
        html.ifPresent(file -> check(file, "the page", ""));
        journal.ifPresent(file -> check(file, "the journal", JOURNAL_OPENING));
    }

    private static Path plain(Path file) {
        return file.toAbsolutePath().normalize();
    }

    /** Leaves the file as it was, or absent. */
    private static void check(Path file, String what, String opening) {
        String refusal = "Cannot write " + what + " to " + file;
        if (Files.isDirectory(file)) {
            throw new UsageException(refusal + ": it is a folder.");
        }
        try {
            boolean existed = Files.exists(file, LinkOption.NOFOLLOW_LINKS);
            Files.newOutputStream(file, CREATE, APPEND).close();
            if (!existed) {
                Files.delete(file);
            } else if (Files.isRegularFile(file)) {
                try (InputStream in = Files.newInputStream(file)) {
                    if (!opening.startsWith(new String(in.readNBytes(opening.length()), US_ASCII))) {
                        throw new UsageException(refusal + ": it holds something other than a journal.");
                    }
                }
            }
        } catch (NoSuchFileException e) {
            throw new UsageException(refusal + ": its folder doesn't exist.");
        } catch (AccessDeniedException e) {
            throw new UsageException(refusal + ": permission denied.");
        } catch (IOException e) {
            throw new UsageException(refusal, e);
        }
    }
}
