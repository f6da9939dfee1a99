package dev.rideout.jdbc.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;

/** Splits SQL into tokens, so that nothing in a string or a comment is taken for code. It accepts any text. */
final class Lexer {
    private static final Pattern NUMBER = Pattern.compile("\\d+[eE]\\d*|0x\\p{XDigit}+|0b[01]+");

    private final String sql;
    private final Set<Syntax> syntax;
    private final List<Token> tokens = new ArrayList<>();
    private int at;
    private int parameters;
    private boolean inExecutableComment;

    private Lexer(String sql, Set<Syntax> syntax) {
        this.sql = sql;
        this.syntax = syntax;
    }

    static List<Token> tokens(String sql, Set<Syntax> syntax) {
        Lexer lexer = new Lexer(sql, syntax);
        while (lexer.at < sql.length()) {
            if (!lexer.skipBlank()) {
                lexer.readToken();
            }
        }
        return lexer.tokens;
    }

    private boolean skipBlank() {
        char c = sql.charAt(at);
        if (Character.isWhitespace(c) || Character.isSpaceChar(c) || c == '\uFEFF') {
            at++;
        } else if (startsLineComment(c)) {
            boolean endsAtReturn = !syntax.contains(Syntax.MYSQL_COMMENTS);
            while (at < sql.length() && peek(0) != '\n' && !(endsAtReturn && peek(0) == '\r')) {
                at++;
            }
        } else if (c == '/' && peek(1) == '*') {
            skipBlockComment();
        } else if (inExecutableComment && c == '*' && peek(1) == '/') {
            inExecutableComment = false;
            at += 2;
        } else {
            return false;
        }
        return true;
    }

    private boolean startsLineComment(char c) {
        boolean mysql = syntax.contains(Syntax.MYSQL_COMMENTS);
        return switch (c) {
            case '-' -> peek(1) == '-' && (!mysql || peek(2) <= ' ');
            case '/' -> peek(1) == '/' && syntax.contains(Syntax.SLASH_COMMENTS);
            case '#' -> mysql;
            default -> false;
        };
    }

    private void skipBlockComment() {
        at += 2;
        if (syntax.contains(Syntax.MYSQL_COMMENTS) && (peek(0) == '!' || (peek(0) == 'M' && peek(1) == '!'))) {
            at = sql.indexOf('!', at) + 1;
            while (Character.isDigit(peek(0))) {
                at++;
            }
            inExecutableComment = true;
            return;
        }
        int depth = 1;
        while (at < sql.length() && depth > 0) {
            if (peek(0) == '*' && peek(1) == '/') {
                depth--;
                at += 2;
            } else if (peek(0) == '/' && peek(1) == '*' && syntax.contains(Syntax.NESTED_COMMENTS)) {
                depth++;
                at += 2;
            } else {
                at++;
            }
        }
    }

    private void readToken() {
        int start = at;
        char c = sql.charAt(at);
        boolean backslashes = syntax.contains(Syntax.BACKSLASH_ESCAPES);
        if (c == '\'') {
            add(Token.Type.STRING, quoted(backslashes), start);
        } else if ((c == 'e' || c == 'E') && peek(1) == '\'' && syntax.contains(Syntax.ESCAPE_STRINGS)) {
            at++;
            add(Token.Type.STRING, quoted(true), start);
        } else if (c == '"') {
            // MySQL reads "…" as a string, with a string's escapes.
            add(Token.Type.QUOTED_NAME, quoted(backslashes && syntax.contains(Syntax.BACKTICKS)), start);
        } else if (c == '`' && syntax.contains(Syntax.BACKTICKS)) {
            add(Token.Type.QUOTED_NAME, quoted(false), start);
        } else if (c == '$' && syntax.contains(Syntax.DOLLAR_QUOTES) && dollarTagEnd() > 0) {
            add(Token.Type.STRING, dollarQuoted(), start);
        } else if (Character.isDigit(c) && !startsName()) {
            while (isNamePart(peek(0)) || peek(0) == '.') {
                at++;
            }
            add(Token.Type.NUMBER, sql.substring(start, at), start);
        } else if (isNamePart(c)) {
            while (isNamePart(peek(0))) {
                at++;
            }
            add(Token.Type.WORD, sql.substring(start, at).toLowerCase(Locale.ROOT), start);
        } else if (c == '?' && peek(1) != '?') {
            at++;
            add(Token.Type.PARAMETER, Integer.toString(++parameters), start);
        } else {
            boolean pair = c == '?' || (c == '@' && peek(1) == '@') || (c == ':' && (peek(1) == ':' || peek(1) == '='));
            at += pair ? 2 : 1;
            add(Token.Type.SYMBOL, sql.substring(start, at), start);
        }
    }

    /** In MySQL a name may start with a digit, as long as it can't be read as a number. */
    private boolean startsName() {
        if (!syntax.contains(Syntax.MYSQL_COMMENTS)) {
            return false;
        }
        int length = 0;
        boolean digits = true;
        while (isNamePart(peek(length))) {
            digits &= Character.isDigit(peek(length++));
        }
        return !digits && !NUMBER.matcher(sql).region(at, at + length).matches();
    }

    private String quoted(boolean backslashes) {
        char quote = sql.charAt(at++);
        StringBuilder content = new StringBuilder();
        while (at < sql.length()) {
            char c = sql.charAt(at++);
            if (c == quote && peek(0) != quote) {
                break;
            }
            boolean escape = c == quote || (c == '\\' && backslashes && at < sql.length());
            content.append(escape ? sql.charAt(at++) : c);
        }
        return content.toString();
    }

    /** The offset just past an opening {@code $tag$}, or 0 if none starts here. */
    private int dollarTagEnd() {
        int length = 1;
        while (peek(length) != '$' && isNamePart(peek(length))) {
            length++;
        }
        return peek(length) == '$' && !Character.isDigit(peek(1)) ? at + length + 1 : 0;
    }

    private String dollarQuoted() {
        int from = dollarTagEnd();
        String tag = sql.substring(at, from);
        int to = sql.indexOf(tag, from);
        at = to < 0 ? sql.length() : to + tag.length();
        return sql.substring(from, to < 0 ? at : to);
    }

    private static boolean isNamePart(char c) {
        return Character.isLetterOrDigit(c) || c == '_' || c == '$' || (c > 127 && !Character.isSpaceChar(c));
    }

    private char peek(int ahead) {
        return at + ahead < sql.length() ? sql.charAt(at + ahead) : '\0';
    }

    private void add(Token.Type type, String text, int start) {
        tokens.add(new Token(type, text, start, at));
    }
}
