package dev.rideout.cli.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.rideout.jdbc.CommitGuard;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** The settings that the driver takes, a policy's and its own: {@code DriverSettings.in(url).get("guard-schema")}. */
public final class DriverSettings {
    public static final String GUARD_SCHEMA = "guard-schema";

    private static final Pattern IN_QUERY = Pattern.compile("(?i)[?&]rideout\\.([^=&]*)=?([^&]*)");
    private static final Pattern AFTER_SEMICOLON = Pattern.compile("(?i)(?<!\\\\);rideout\\.([^=;]*)=?([^;]*)");

    private DriverSettings() {}

    /** A URL's {@code rideout.*} settings, without that prefix. */
    public static Map<String, String> in(String url) {
        boolean query = Vendor.ofUrl(url) != Vendor.H2;
        var settings = new HashMap<String, String>();
        for (Matcher pair = (query ? IN_QUERY : AFTER_SEMICOLON).matcher(url); pair.find(); ) {
            // As in the driver, the percent sign of retry-budget=20% is meant as it is.
            String value = query
                    ? URLDecoder.decode(pair.group(2).replaceAll("%(?!\\p{XDigit}{2})", "%25"), UTF_8)
                    : pair.group(2);
            settings.put(pair.group(1).toLowerCase(Locale.ROOT), value);
        }
        return settings;
    }

    /** Throws the driver's own {@link IllegalArgumentException} for a bad key or value, without connecting. */
    public static void check(Map<String, String> settings) {
        CommitGuard.schema(settings.entrySet().stream()
                .map(setting -> "rideout." + setting.getKey() + "=" + URLEncoder.encode(setting.getValue(), UTF_8))
                .collect(Collectors.joining("&", "jdbc:postgresql:any?", "")));
    }
}
