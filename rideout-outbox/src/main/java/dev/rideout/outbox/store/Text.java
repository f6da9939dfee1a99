package dev.rideout.outbox.store;

/** What text the tables take. Checking first keeps a bad value from aborting the caller's transaction. */
public final class Text {
    private static final int LONGEST_NAME = 255;
    private static final int LONGEST_ERROR = 8000;

    private Text() {}

    /** A topic, key or type. The error doesn't quote it, since it may be someone's data. */
    public static String name(String what, String text) {
        if (text.isEmpty() || text.length() > LONGEST_NAME) {
            throw new IllegalArgumentException(
                    "A " + what + " has 1 to " + LONGEST_NAME + " characters, and this one has " + text.length() + ".");
        }
        return whole(what, text);
    }

    public static String whole(String what, String text) {
        for (int at = 0; at < text.length(); at = text.offsetByCodePoints(at, 1)) {
            if (!isStorable(text.codePointAt(at))) {
                throw new IllegalArgumentException("A " + what + " can't hold NUL or half of a surrogate pair.");
            }
        }
        return text;
    }

    /** An argument for {@link Sql}, which spells out the characters that the database's {@link Encoding} lacks. */
    public record ErrorText(String text) {}

    /** An error's text, cut and mended so that storing it can't fail. */
    public static ErrorText error(String text) {
        StringBuilder kept = new StringBuilder();
        text.codePoints().limit(LONGEST_ERROR).forEach(point -> kept.appendCodePoint(isStorable(point) ? point : '?'));
        return new ErrorText(kept.toString());
    }

    private static boolean isStorable(int point) {
        return point != 0 && Character.getType(point) != Character.SURROGATE;
    }
}
