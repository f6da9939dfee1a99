package dev.rideout.cli.relay;

import dev.rideout.cli.command.Terminal;
import java.io.PrintWriter;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** The command's own lines, which no log level hides. They have the form that simplelogger.properties gives the rest. */
final class Log {
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("yyyy-MM-dd'T'HH:mm:ss.SSSXXX");

    private final PrintWriter err;
    /** Lines that come out only before a later one, so that a start that is refused is said in one line. */
    private final Queue<String> held = new ConcurrentLinkedQueue<>();

    Log(PrintWriter err) {
        this.err = err;
    }

    void holdInfo(String text) {
        held.add(line("INFO", text));
    }

    void holdWarning(String text) {
        held.add(line("WARN", text));
    }

    void info(String text) {
        write("INFO", text);
    }

    void warn(String text) {
        write("WARN", text);
    }

    void error(String text) {
        write("ERROR", text);
    }

    private void write(String level, String text) {
        for (String earlier = held.poll(); earlier != null; earlier = held.poll()) {
            err.println(earlier);
        }
        err.println(line(level, text));
        err.flush();
    }

    private static String line(String level, String text) {
        return TIME.format(OffsetDateTime.now(ZoneId.systemDefault())) + " " + level + " " + Terminal.oneLine(text);
    }
}
