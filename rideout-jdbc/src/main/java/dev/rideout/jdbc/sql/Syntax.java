package dev.rideout.jdbc.sql;

/** The lexical rules that differ between databases. */
public enum Syntax {
    /** {@code $tag$…$tag$} is a string. */
    DOLLAR_QUOTES,
    /** A block comment may hold another. */
    NESTED_COMMENTS,
    /** {@code //} starts a comment. */
    SLASH_COMMENTS,
    /** {@code #} starts a comment, {@code --} only before a space, and the server runs a comment that starts with {@code !}. */
    MYSQL_COMMENTS,
    /** A backslash escapes the next character in {@code E'…'}. */
    ESCAPE_STRINGS,
    /** A backslash escapes the next character in every string. */
    BACKSLASH_ESCAPES,
    /** {@code `name`} is a quoted name. */
    BACKTICKS,
    /** {@code [name]} is a quoted name. */
    BRACKETS,
    /** {@code U&"…"} is a quoted name with escapes for code points. */
    UNICODE_NAMES,
    /** A name holds what a Java name may, and {@code #}. Other spaces and control characters, of any script, are blank. */
    JAVA_NAMES,
    /** A backslash escapes nothing between double quotes. */
    ANSI_QUOTES,
    /** The braces of a JDBC escape are blank, as after a driver has dropped them. Those of a call stay. */
    BARE_ESCAPES
}
