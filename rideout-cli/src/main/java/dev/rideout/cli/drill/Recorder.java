package dev.rideout.cli.drill;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.rideout.CircuitState;
import dev.rideout.Event;
import dev.rideout.cli.command.UsageException;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/**
 * Keeps a trace of each round, and Rideout's journal if a journal or a page was asked for. The journal is written to a
 * folder of its own and appended to the user's at the end, so that a page shows this drill and no earlier one.
 */
final class Recorder implements AutoCloseable {
    private static final Duration PATIENCE = Duration.ofSeconds(20);
    private static final Duration POLL = Duration.ofMillis(50);
    /** Rejected calls are summed, and told up to a second later. */
    private static final Duration REJECTIONS_TOLD = Duration.ofMillis(1200);

    private final Map<FaultKind, Trace> traces = new EnumMap<>(FaultKind.class);
    private final Optional<Path> folder;
    private final Optional<Path> destination;
    private final PrintWriter progress;
    private boolean awaited;

    Recorder(Optional<Path> destination, boolean forPage, PrintWriter progress) {
        this.destination = destination;
        this.progress = progress;
        try {
            folder = forPage || destination.isPresent()
                    ? Optional.of(Files.createTempDirectory("rideout-journal"))
                    : Optional.empty();
        } catch (IOException e) {
            throw new UsageException("Cannot make a temporary folder for the journal", e);
        }
    }

    /** Whether anyone will look at the recording. */
    boolean isWanted() {
        return folder.isPresent();
    }

    Map<String, String> settings() {
        return folder.map(path -> Map.of("journal", path.resolve("journal").toString()))
                .orElse(Map.of());
    }

    Trace add(FaultKind kind) {
        var trace = new Trace();
        traces.put(kind, trace);
        return trace;
    }

    Trace traceOf(FaultKind kind) {
        return Objects.requireNonNull(traces.get(kind));
    }

    /** The journal's files, oldest first, once they hold all that Rideout has emitted. It writes them off-thread. */
    List<Path> journal() throws IOException {
        long start = System.nanoTime();
        while (!awaited && (Instant.now().isBefore(lastEventDue()) || !isComplete())) {
            if (System.nanoTime() - start > PATIENCE.toNanos()) {
                progress.println("rideout: The journal lacks some events. Is the temporary folder's disk full?");
                break;
            }
            LockSupport.parkNanos(POLL.toNanos());
        }
        awaited = true;
        return files();
    }

    private Instant lastEventDue() {
        return traces.values().stream()
                .flatMap(trace -> trace.circuit().stream())
                .filter(event -> event instanceof Event.StateChanged change
                        && (change.from() == CircuitState.OPEN || change.from() == CircuitState.HALF_OPEN))
                .map(event -> event.at().plus(REJECTIONS_TOLD))
                .max(Comparator.naturalOrder())
                .orElse(Instant.MIN);
    }

    private boolean isComplete() throws IOException {
        long missing = traces.values().stream().mapToLong(Trace::events).sum();
        var json = new ObjectMapper();
        try {
            for (Path file : files()) {
                String text = Files.readString(file, US_ASCII);
                for (String line :
                        text.substring(0, text.lastIndexOf('\n') + 1).lines().toList()) {
                    var event = json.readTree(line);
                    missing -= switch (event.path("event").asText()) {
                        case "settings" -> 0;
                        case "dropped" -> event.path("events").asLong();
                        default -> 1;
                    };
                }
            }
        } catch (NoSuchFileException justRotated) {
            return false;
        }
        return missing <= 0;
    }

    private List<Path> files() throws IOException {
        try (Stream<Path> files = Files.list(folder.orElseThrow())) {
            return files.sorted(Comparator.reverseOrder()).toList();
        }
    }

    /** Hands over the journal, also that of a drill that was cut short. */
    @Override
    public void close() {
        if (folder.isEmpty()) {
            return;
        }
        try {
            List<Path> files = journal();
            if (destination.isPresent() && !files.isEmpty()) {
                append(files, destination.get());
                progress.println("Wrote the journal to " + destination.get() + ".");
            }
            for (Path file : files) {
                Files.delete(file);
            }
            Files.delete(folder.get());
        } catch (IOException e) {
            throw new UsageException("Cannot move the journal out of " + folder.get(), e);
        }
    }

    private static void append(List<Path> files, Path journal) throws IOException {
        boolean cutOff = endsMidLine(journal);
        try (OutputStream out = Files.newOutputStream(journal, CREATE, APPEND)) {
            if (cutOff) {
                out.write('\n');
            }
            for (Path file : files) {
                out.write(Files.readAllBytes(file));
            }
        }
    }

    private static boolean endsMidLine(Path journal) throws IOException {
        if (!Files.isRegularFile(journal) || Files.size(journal) == 0) {
            return false;
        }
        try (var file = new RandomAccessFile(journal.toFile(), "r")) {
            file.seek(file.length() - 1);
            return file.read() != '\n';
        }
    }
}
