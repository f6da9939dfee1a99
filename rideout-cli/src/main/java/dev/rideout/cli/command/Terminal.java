package dev.rideout.cli.command;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.Console;
import java.io.PrintWriter;
import java.nio.charset.Charset;
import java.util.HexFormat;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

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
    private static final Pattern INVISIBLE = Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]");
    private static final Pattern NOT_ASCII = Pattern.compile("[^\\r\\n -~]");

    public static Terminal system() {
        return new Terminal(
                new PrintWriter(System.out, true, Charset.defaultCharset()),
                new PrintWriter(System.err, true, Charset.defaultCharset()),
                System.getenv(),
                Terminal::askConsole);
    }

    /** Prints a result for scripts, in ASCII: that is exact in any locale, and holds nothing that a terminal obeys. */
    public void print(JsonNode result) {
        out.println(escape(NOT_ASCII, result.toPrettyString()));
    }

    /** Makes a server's or a user's text fit for one line, free of anything that a terminal would obey. */
    public static String oneLine(String text) {
        return text.replaceAll("[\\s\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]+", " ").strip();
    }

    /** Spells out, as JSON would, each character of a user's text that a terminal would obey or hide. */
    public static String visible(String text) {
        return escape(INVISIBLE, text);
    }

    /** For example {@code 1 message} or {@code 2 messages}. */
    public static String count(long count, String noun) {
        return count + " " + noun + (count == 1 ? "" : "s");
    }

    private static String escape(Pattern characters, String text) {
        return characters
                .matcher(text)
                .replaceAll(match -> match.group()
                        .chars()
                        .mapToObj(unit -> "\\\\u" + HexFormat.of().toHexDigits((char) unit))
                        .collect(Collectors.joining()));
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
