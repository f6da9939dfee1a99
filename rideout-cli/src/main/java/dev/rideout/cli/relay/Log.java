package dev.rideout.cli.relay;

import dev.rideout.cli.command.Terminal;
import java.io.PrintWriter;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;

/** The command's own lines, which no log level hides. They have the form that simplelogger.properties gives the rest. */
record Log(PrintWriter err) {
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("yyyy-MM-dd'T'HH:mm:ss.SSSXXX");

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
        err.println(
                TIME.format(OffsetDateTime.now(ZoneId.systemDefault())) + " " + level + " " + Terminal.oneLine(text));
        err.flush();
    }
}
