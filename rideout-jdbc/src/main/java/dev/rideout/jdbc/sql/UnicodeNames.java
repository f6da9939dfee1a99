package dev.rideout.jdbc.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Makes one quoted name of the tokens in {@code U&"d!0061ta" UESCAPE '!'}. */
final class UnicodeNames {
    private UnicodeNames() {}

    static List<Token> joined(List<Token> tokens) {
        List<Token> joined = new ArrayList<>(tokens.size());
        int at = 0;
        while (at < tokens.size()) {
            Token first = tokens.get(at++);
            if (first.is("u")
                    && at + 1 < tokens.size()
                    && tokens.get(at).is("&")
                    && tokens.get(at + 1).type() == Token.Type.QUOTED_NAME
                    && tokens.get(at + 1).start() == first.end() + 1) {
                String written = tokens.get(at + 1).text();
                boolean ownEscape = at + 3 < tokens.size() && tokens.get(at + 2).is("uescape");
                at += ownEscape ? 4 : 2;
                Token last = tokens.get(at - 1);
                String name = decoded(written, ownEscape ? last.text() : "\\");
                joined.add(new Token(Token.Type.QUOTED_NAME, name, first.start(), last.end()));
            } else {
                joined.add(first);
            }
        }
        return joined;
    }

    private static String decoded(String name, String escape) {
        String mark = Pattern.quote(escape);
        return Pattern.compile(mark + "(?:(\\p{XDigit}{4}|\\+(?:0\\p{XDigit}|10)\\p{XDigit}{4})|" + mark + ")")
                .matcher(name)
                .replaceAll(found -> Matcher.quoteReplacement(
                        found.group(1) == null ? escape : Character.toString(Integer.parseInt(found.group(1), 16))));
    }
}
