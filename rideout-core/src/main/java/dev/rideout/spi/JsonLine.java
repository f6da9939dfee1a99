package dev.rideout.spi;

import dev.rideout.Event;
import java.lang.reflect.RecordComponent;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * One JSON object on one line, in ASCII. The core has no JSON library, since the JDBC driver must bring none along.
 *
 * <pre>{@code
 * new JsonLine().add("v", 1).addEvent(event).toString();
 * }</pre>
 */
public final class JsonLine {
    private final StringJoiner fields = new StringJoiner(",", "{", "}");

    /** Starts an empty object. */
    public JsonLine() {}

    /** Adds a field, unless its value is null. A duration becomes milliseconds, and its name gains {@code _ms}. */
    public JsonLine add(String name, @Nullable Object value) {
        if (value instanceof Duration duration) {
            BigDecimal millis = BigDecimal.valueOf(duration.toNanos() / 1000, 3).stripTrailingZeros();
            fields.add(quote(name + "_ms") + ":" + millis.toPlainString());
        } else if (value != null) {
            fields.add(quote(name) + ":" + json(value));
        }
        return this;
    }

    /** Adds the event's type as {@code event}, and its components under their own names. */
    public JsonLine addEvent(Event event) {
        add(
                "event",
                event.getClass()
                        .getSimpleName()
                        .replaceAll("(?<=.)(?=[A-Z])", "-")
                        .toLowerCase(Locale.ROOT));
        for (RecordComponent component : event.getClass().getRecordComponents()) {
            try {
                add(component.getName(), component.getAccessor().invoke(event));
            } catch (ReflectiveOperationException e) {
                throw new IllegalStateException(e);
            }
        }
        return this;
    }

    @Override
    public String toString() {
        return fields.toString();
    }

    private static String json(Object value) {
        if (value instanceof Map<?, ?> map) {
            JsonLine object = new JsonLine();
            map.forEach((key, inner) -> object.add(key.toString(), inner));
            return object.toString();
        }
        if (value instanceof Number || value instanceof Boolean) {
            return value.toString();
        }
        return quote(value instanceof Enum<?> constant ? Settings.word(constant) : value.toString());
    }

    private static String quote(String text) {
        StringBuilder quoted = new StringBuilder("\"");
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (c < ' ' || c > '~') {
                quoted.append(String.format(Locale.ROOT, "\\u%04x", (int) c));
            } else {
                quoted.append(c == '"' || c == '\\' ? "\\" : "").append(c);
            }
        }
        return quoted.append('"').toString();
    }
}
