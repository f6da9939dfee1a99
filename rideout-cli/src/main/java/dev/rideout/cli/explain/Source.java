package dev.rideout.cli.explain;

import dev.rideout.Policy;
import dev.rideout.cli.command.UsageException;
import dev.rideout.jdbc.RideoutDriver;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Gathers settings from a file, a URL and flags. What is added later wins. */
final class Source {
    static final String FLAG = "--set";

    private static final String HOST = "([\\w.-]+|\\[[\\w:.%]+])(:\\d{1,5})?";
    private static final Pattern PLAIN_ADDRESS =
            Pattern.compile("\\w+(:\\w+)?:(//" + HOST + "(," + HOST + "){0,31}(/[\\w./~-]*)?|[\\w./~-]*)");

    /** @param origin where the value was found, which is no secret */
    private record Setting(String value, String origin) {}

    private final Subject subject;
    private final Map<String, Setting> settings = new LinkedHashMap<>();
    private final List<String> notes = new ArrayList<>();
    private @Nullable String address;

    Source(Subject subject) {
        this.subject = subject;
    }

    void put(String key, String value, String origin) {
        settings.put(key, new Setting(value, origin));
    }

    /** Takes a URL's settings, as the driver reads them. Nothing connects. */
    void putUrl(String url, String origin) {
        if (!isRideoutUrl(url)) {
            note("The URL in " + origin
                    + " doesn't start with jdbc:rideout:, so all this holds only if Database opens it.");
        }
        if (!url.toLowerCase(Locale.ROOT).startsWith("jdbc:")) {
            throw new UsageException(origin + ": Expected a URL such as jdbc:rideout:postgresql://host/database.");
        }
        try {
            new TreeMap<>(RideoutDriver.settings(url)).forEach((key, value) -> put(key, value, origin));
            address = address(RideoutDriver.vendorUrl(url));
        } catch (IllegalArgumentException e) {
            throw new UsageException(origin + ": " + e.getMessage());
        }
        if (RideoutDriver.vendorUrl(url).matches("(?is).*[?&;]rideout\\.[\\w.-]+=.*")) {
            throw new UsageException(
                    origin + ": A rideout. setting follows the wrong separator, so the driver would miss it."
                            + " H2 takes ; and the others take ? and then &.");
        }
    }

    /** Records something that the reader should know about how the source was read. */
    void note(String note) {
        if (!notes.contains(note)) {
            notes.add(note);
        }
    }

    static boolean isRideoutUrl(String text) {
        return text.toLowerCase(Locale.ROOT).startsWith("jdbc:rideout:");
    }

    Subject subject() {
        return subject;
    }

    /** The database as its logs name it, or just its vendor. */
    Optional<String> address() {
        return Optional.ofNullable(address);
    }

    boolean isH2() {
        return address != null && address.toLowerCase(Locale.ROOT).startsWith("h2");
    }

    List<String> notes() {
        return List.copyOf(notes);
    }

    Optional<String> origin(String key) {
        return Optional.ofNullable(settings.get(key)).map(Setting::origin);
    }

    /** The values in force, each checked. Those that were overridden needn't be good. */
    Map<String, String> checked() {
        var values = new LinkedHashMap<String, String>();
        settings.forEach((key, setting) -> {
            check(key, setting);
            values.put(key, setting.value());
        });
        return values;
    }

    Policy policy(Map<String, String> values) {
        return subject == Subject.DATABASE ? RideoutDriver.policy(values) : Policy.of(values);
    }

    private void check(String key, Setting setting) {
        if (setting.origin().equals(FLAG)) {
            policy(Map.of(key, setting.value()));
            return;
        }
        // A slip of the keyboard can run a password into a key or a value, so neither is quoted as it comes.
        if (!key.matches("[\\w.-]{1,128}")) {
            throw new UsageException(setting.origin() + ": A key has only letters, digits, dots and dashes.");
        }
        if (setting.value().contains("${") && !key.equals(DriverKeys.WEBHOOK)) {
            throw new UsageException(setting.origin() + ": " + key
                    + " needs a variable that is not set here. Set it, or add --set " + key + "=VALUE.");
        }
        try {
            // Only the webhook's presence matters here, and whoever runs this may not have its secret.
            if (!(key.equals(DriverKeys.WEBHOOK)
                    && subject == Subject.DATABASE
                    && setting.value().contains("${"))) {
                policy(Map.of(key, setting.value()));
            }
        } catch (IllegalArgumentException e) {
            throw new UsageException(setting.origin() + ": "
                    + String.valueOf(e.getMessage()).replaceFirst("(?s)^Bad value '.*' for ", "Bad value for "));
        }
    }

    /** Vendors allow a login in several places. So an address is shown only in a form that has no room for one. */
    private static String address(String vendorUrl) {
        String url = vendorUrl.substring("jdbc:".length());
        String head = url.split("[?;]", 2)[0];
        if (url.indexOf('@', head.length()) < 0) {
            head = head.replaceFirst("(?s)//.*@", "//");
        } else if (!head.matches("(?s).*//.*/.*")) {
            head = "";
        }
        return PLAIN_ADDRESS.matcher(head).matches() ? head : url.split(":", 2)[0];
    }
}
