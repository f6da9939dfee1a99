package dev.rideout.simulator.report;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.rideout.Policy;
import java.io.IOException;
import java.time.DateTimeException;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One line of a journal. Times here, and all through this package, are microseconds since the epoch. */
record Entry(long at, Map<String, String> fields, Map<String, String> settings) {
    static final int VERSION = 1;
    static final int LONGEST_TEXT = 300;
    static final long SECOND = 1_000_000;

    private static final String CURRENT = Integer.toString(VERSION);
    private static final JsonFactory JSON = new JsonFactory();
    private static final Instant LATEST = Instant.parse("9999-01-01T00:00:00Z");
    /** No sum of counts can overflow. */
    private static final double LARGEST_NUMBER = Integer.MAX_VALUE;

    /** Returns null if the bytes are not one whole entry. */
    static @Nullable Entry parse(byte[] bytes, int from, int to) {
        Map<String, String> fields = new HashMap<>();
        Map<String, String> settings = Map.of();
        try (JsonParser json = JSON.createParser(bytes, from, to - from)) {
            if (json.nextToken() != JsonToken.START_OBJECT) {
                return null;
            }
            for (String name = json.nextFieldName(); name != null; name = json.nextFieldName()) {
                JsonToken value = json.nextToken();
                if (value == JsonToken.START_OBJECT && name.equals("settings")) {
                    settings = settings(json);
                } else if (value.isScalarValue() && value != JsonToken.VALUE_NULL) {
                    fields.put(name, shortened(json.getText()));
                } else {
                    json.skipChildren();
                }
            }
            return json.nextToken() == null ? checked(fields, settings) : null;
        } catch (IOException | DateTimeException e) {
            return null;
        }
    }

    private static @Nullable Entry checked(Map<String, String> fields, Map<String, String> settings) {
        var undated = new Entry(0, fields, settings);
        if (undated.isNewer()) {
            return undated;
        }
        if (!undated.text("v").equals(CURRENT) || !fields.containsKey("dependency") || !fields.containsKey("event")) {
            return null;
        }
        Instant at = Instant.parse(undated.text("at"));
        return at.isBefore(Instant.EPOCH) || at.isAfter(LATEST)
                ? null
                : new Entry(at.getEpochSecond() * SECOND + at.getNano() / 1000, fields, settings);
    }

    /** Keys of a later release are left out. */
    private static Map<String, String> settings(JsonParser json) throws IOException {
        Map<String, String> settings = new HashMap<>();
        for (String key = json.nextFieldName(); key != null; key = json.nextFieldName()) {
            if (json.nextToken().isScalarValue() && Policy.keys().contains(key) && !key.equals("journal")) {
                settings.put(key, shortened(json.getText()));
            }
            json.skipChildren();
        }
        return settings;
    }

    private static String shortened(String text) {
        if (text.length() <= LONGEST_TEXT) {
            return text;
        }
        int end = Character.isLowSurrogate(text.charAt(LONGEST_TEXT)) ? LONGEST_TEXT - 1 : LONGEST_TEXT;
        return text.substring(0, end) + "...";
    }

    boolean isNewer() {
        return !text("v").equals(CURRENT) && number("v") > VERSION;
    }

    String event() {
        return text("event");
    }

    String text(String field) {
        return fields.getOrDefault(field, "");
    }

    /** Zero, if the field is absent or is no amount. */
    double number(String field) {
        try {
            double value = Double.parseDouble(fields.getOrDefault(field, "0"));
            return value > 0 ? Math.min(value, LARGEST_NUMBER) : 0;
        } catch (NumberFormatException e) {
            return 0;
        }
    }

    boolean flag(String field) {
        return text(field).equals("true");
    }
}
