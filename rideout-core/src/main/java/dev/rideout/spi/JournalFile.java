package dev.rideout.spi;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.Objects;
import java.util.concurrent.locks.ReentrantLock;

/**
 * A rotated file that any number of writers append to. Each append opens it anew and is one write, so lines don't
 * interleave, and the file may be moved or deleted at any time.
 */
final class JournalFile {
    static final long LIMIT = 16L << 20;
    private static final int KEPT = 4;
    private static final String OPENING = "{\"v\":";

    /** Two writers that both found the file full would rotate twice, and one that is readying it would miss it. */
    private static final ReentrantLock ROTATION = new ReentrantLock();

    private final Path path;
    private final long limit;
    /** Whether the last append went through. If not, the file may be someone else's, or end in half a line. */
    private boolean sound;

    private boolean complained;

    JournalFile(Path path, long limit) {
        this.path = path.toAbsolutePath();
        this.limit = limit;
    }

    /** Returns false if the lines couldn't be written. The first of a run of failures is logged. */
    boolean append(String lines) {
        try {
            String text = sound ? lines : prepare() + lines;
            if (isFull()) {
                rotate();
            }
            try (OutputStream out = new FileOutputStream(path.toFile(), true)) {
                out.write(text.getBytes(US_ASCII));
            }
            sound = true;
            complained = false;
        } catch (IOException e) {
            sound = false;
            if (!complained) {
                complained = true;
                LogListener.LOG.warn(
                        "The journal {} can't be written, and misses events until it can. Calls are unaffected. {}",
                        path,
                        e.toString());
            }
        }
        return sound;
    }

    /** Readies the file, and returns what must come before a new line. */
    private String prepare() throws IOException {
        ROTATION.lock();
        try {
            return opening();
        } finally {
            ROTATION.unlock();
        }
    }

    private String opening() throws IOException {
        if (!Files.exists(path)) {
            Files.createDirectories(Objects.requireNonNull(path.getParent()));
            return "";
        }
        if (!Files.isRegularFile(path) || Files.size(path) == 0) {
            return "";
        }
        refuseUnlessJournal(path);
        try (var file = new RandomAccessFile(path.toFile(), "r")) {
            file.seek(Math.max(0, file.length() - 1));
            return file.read() == '\n' ? "" : "\n";
        }
    }

    /** A link, such as /dev/stdout, is its owner's to rotate. */
    private boolean isFull() {
        return path.toFile().length() >= limit && Files.isRegularFile(path, LinkOption.NOFOLLOW_LINKS);
    }

    private void rotate() throws IOException {
        ROTATION.lock();
        try {
            for (int age = KEPT; age >= 0; age--) {
                if (Files.exists(aged(age))) {
                    refuseUnlessJournal(aged(age));
                }
            }
            for (int age = KEPT; age > 0 && isFull(); age--) {
                if (Files.exists(aged(age - 1))) {
                    Files.move(aged(age - 1), aged(age), REPLACE_EXISTING);
                }
            }
        } finally {
            ROTATION.unlock();
        }
    }

    private Path aged(int age) {
        return age == 0 ? path : path.resolveSibling(path.getFileName() + "." + age);
    }

    /** A slip in the path must not append to someone's file, nor rotate it away. */
    private static void refuseUnlessJournal(Path file) throws IOException {
        try (InputStream in = Files.newInputStream(file)) {
            // A full disk may have cut even the first line short.
            String start = new String(in.readNBytes(2 * OPENING.length()), US_ASCII);
            if (!start.contains(OPENING) && !OPENING.startsWith(start)) {
                throw new FileSystemException(file.toString(), null, "it holds something other than a journal");
            }
        }
    }
}
