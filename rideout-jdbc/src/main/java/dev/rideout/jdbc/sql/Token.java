package dev.rideout.jdbc.sql;

/**
 * One lexical unit of SQL.
 *
 * @param text lower case for a word, the content for a string or quoted name, the 1-based index for a parameter
 */
public record Token(Type type, String text, int start, int end) {
    static final Token END = new Token(Type.SYMBOL, "", 0, 0);

    /** The classes of token. */
    public enum Type {
        WORD,
        QUOTED_NAME,
        STRING,
        NUMBER,
        PARAMETER,
        SYMBOL
    }

    /** Whether this is the given keyword or symbol. Quoted text never is. */
    public boolean is(String keyword) {
        return (type == Type.WORD || type == Type.SYMBOL) && text.equals(keyword);
    }

    public boolean isName() {
        return type == Type.WORD || type == Type.QUOTED_NAME;
    }

    /** Whether it has the same value whenever and wherever the statement runs. */
    public boolean isConstant() {
        return type == Type.STRING
                || type == Type.NUMBER
                || type == Type.PARAMETER
                || is("true")
                || is("false")
                || is("null");
    }
}
