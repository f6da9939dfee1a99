package dev.rideout.outbox.store;

import java.nio.charset.Charset;
import java.nio.charset.CharsetEncoder;
import java.nio.charset.StandardCharsets;
import java.sql.SQLException;
import java.util.HexFormat;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Which characters the tables can hold. Only PostgreSQL limits them, since there the whole database has one encoding.
 *
 * @param name as PostgreSQL spells it
 */
public record Encoding(String name) {
    static final Encoding UNICODE = new Encoding("UTF8");

    private static final String SERVER_ENCODING = "SELECT pg_catalog.current_setting('server_encoding')";

    /** The text that plain SQL may put into each table. */
    private static final Map<String, String> PRODUCED = Map.of(
            "outbox", "aggregatetype, aggregateid, type, headers", "outbox_job", "type, slot, unique_key, headers");

    /** The parts of ISO 8859 that PostgreSQL numbers differently. */
    private static final Map<String, String> LATIN =
            Map.of("5", "9", "6", "10", "7", "13", "8", "14", "9", "15", "10", "16");

    static Encoding of(Sql sql) throws SQLException {
        if (sql.dialect() != Dialect.POSTGRESQL) {
            return UNICODE;
        }
        String name = sql.text(SERVER_ENCODING);
        // SQL_ASCII converts nothing, so it gives back whatever the driver sent.
        return name.equals("SQL_ASCII") ? UNICODE : new Encoding(name);
    }

    /**
     * Has a format's new tables refuse bytes that aren't text in UTF-8, which SQL_ASCII and the gaps in other encodings let
     * in. The server would fail every query of a relay that met such a row.
     */
    static void refuseUnreadableText(Sql sql, Format format) throws SQLException {
        if (sql.dialect() != Dialect.POSTGRESQL || sql.text(SERVER_ENCODING).equals(UNICODE.name)) {
            return;
        }
        for (String table : format.tables(sql.dialect()).keySet()) {
            if (PRODUCED.containsKey(table)) {
                sql.execute("""
                        ALTER TABLE {schema}.%1$s DROP CONSTRAINT IF EXISTS %1$s_text, ADD CONSTRAINT %1$s_text
                        CHECK (convert_to(concat_ws(' ', %2$s), 'UTF8') IS NOT NULL) NOT VALID""".formatted(table, PRODUCED.get(table)));
            }
        }
    }

    /**
     * Refuses a name that the server would, which would abort the caller's transaction. The error doesn't quote it,
     * since it may be someone's data. In an encoding that Java doesn't share, the server has the last word.
     */
    public void require(String what, @Nullable String text) {
        if (text != null
                && !equals(UNICODE)
                && charset()
                        .filter(known -> !known.newEncoder().canEncode(text))
                        .isPresent()) {
            throw new IllegalArgumentException("The " + what + " has a character that the database's encoding, " + name
                    + ", lacks. Nothing was written.");
        }
    }

    /** Spells each character that the database may lack as JSON does, so headers keep their meaning. */
    public String escape(String text) {
        if (equals(UNICODE)) {
            return text;
        }
        CharsetEncoder encoder = charset().orElse(StandardCharsets.US_ASCII).newEncoder();
        StringBuilder escaped = new StringBuilder();
        for (int at = 0; at < text.length(); at++) {
            char unit = text.charAt(at);
            if (encoder.canEncode(unit)) {
                escaped.append(unit);
            } else {
                escaped.append("\\u").append(HexFormat.of().toHexDigits(unit));
            }
        }
        return escaped.toString();
    }

    /** Java's twin of an encoding of single bytes. Its tables for the others differ from PostgreSQL's. */
    private Optional<Charset> charset() {
        String number = name.replaceFirst(".*\\D", "");
        String twin = switch (name.substring(0, name.length() - number.length())) {
            case "LATIN" -> "ISO-8859-" + LATIN.getOrDefault(number, number);
            case "ISO_8859_" -> "ISO-8859-" + number;
            case "WIN" -> number.equals("866") ? "IBM866" : "windows-" + number;
            case "KOI8R" -> "KOI8-R";
            case "KOI8U" -> "KOI8-U";
            default -> "unknown";
        };
        return Charset.isSupported(twin) ? Optional.of(Charset.forName(twin)) : Optional.empty();
    }
}
