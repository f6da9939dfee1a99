package dev.rideout.cli.command;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.Console;
import java.io.PrintWriter;
import java.nio.charset.Charset;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/**
 * All that a command sees of the world outside, so that tests can stand in for it.
 *
 * @param out takes results
 * @param err takes progress and errors
 * @param askSecret shows a prompt and reads an answer without echo; empty when nobody is there to ask
 */
public record Terminal(
        PrintWriter out,
        PrintWriter err,
        Map<String, String> environment,
        Function<String, Optional<String>> askSecret) {

    public static Terminal system() {
        return new Terminal(
                new PrintWriter(System.out, true, Charset.defaultCharset()),
                new PrintWriter(System.err, true, Charset.defaultCharset()),
                System.getenv(),
                Terminal::askConsole);
    }

    /** Prints a result for scripts. */
    public void print(JsonNode result) {
        out.println(result.toPrettyString());
    }

    /** Makes a server's or a user's text fit for one line, free of anything that a terminal would obey. */
    public static String oneLine(String text) {
        return text.replaceAll("[\\s\\p{Cc}]+", " ").strip();
    }

    // Where a JDK hands out a console with no terminal behind it, reading finds the end of input or a piped password.
    @SuppressWarnings("SystemConsoleNull")
    private static Optional<String> askConsole(String prompt) {
        Console console = System.console();
        return console == null
                ? Optional.empty()
                : Optional.ofNullable(console.readPassword("%s", prompt)).map(String::new);
    }
}
