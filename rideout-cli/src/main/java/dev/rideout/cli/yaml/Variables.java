package dev.rideout.cli.yaml;

import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Fills in <code>${NAME}</code> and <code>${NAME:-default}</code>, in values that are already parsed. */
public final class Variables {
    /** Aliases and variables both multiply a small file. */
    private static final int MOST_CHARACTERS = 4_000_000;

    private static final String LITERAL = "$${";
    private static final Pattern USE = Pattern.compile("\\$\\$\\{|\\$\\{(?:([A-Za-z_]\\w*)(?::-([^{}]*))?})?");

    private final Map<String, String> environment;
    private long characters;

    Variables(Map<String, String> environment) {
        this.environment = environment;
    }

    String expand(String text) {
        return USE.matcher(counted(text)).replaceAll(use -> Matcher.quoteReplacement(counted(value(use))));
    }

    private String value(MatchResult use) {
        if (use.group().equals(LITERAL)) {
            return "${";
        }
        String name = use.group(1);
        if (name == null) {
            throw new IllegalArgumentException("Write ${NAME} or ${NAME:-default}, or $${ for a literal ${.");
        }
        String value = environment.get(name);
        if (use.group(2) != null && (value == null || value.isEmpty())) {
            return use.group(2);
        }
        if (value == null) {
            throw new IllegalArgumentException("The variable " + name + " is not set.");
        }
        return value;
    }

    private String counted(String text) {
        characters += text.length();
        if (characters > MOST_CHARACTERS) {
            throw new IllegalArgumentException(
                    "With aliases and variables filled in, the values pass " + MOST_CHARACTERS + " characters.");
        }
        return text;
    }
}
