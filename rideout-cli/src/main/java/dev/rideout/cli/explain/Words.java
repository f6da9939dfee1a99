package dev.rideout.cli.explain;

import dev.rideout.cli.command.Terminal;
import java.util.regex.Pattern;

/** Users' text, made fit for Markdown or for a shell. */
final class Words {
    private static final Pattern BACKTICKS = Pattern.compile("`+");

    private Words() {}

    /** A code span on one line. Inside one, no renderer sees a tag, a link or a mention. */
    static String code(String text) {
        String visible = Terminal.visible(text);
        int longest = BACKTICKS
                .matcher(visible)
                .results()
                .mapToInt(run -> run.group().length())
                .max()
                .orElse(0);
        String fence = "`".repeat(longest + 1);
        String pad = longest > 0 || visible.isEmpty() ? " " : "";
        return fence + pad + visible + pad + fence;
    }

    /** The same in a table, where a bar ends the cell even inside a code span. */
    static String cell(String text) {
        return code(text.replace("|", "\\u007c"));
    }

    /** One word of a shell's command line, which is never taken for an option. */
    static String path(String text) {
        String path = text.startsWith("-") ? "./" + text : text;
        return path.matches("[\\w./-]+") ? path : "'" + path.replace("'", "'\\''") + "'";
    }
}
