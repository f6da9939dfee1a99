package dev.rideout.cli.command;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Option;

/** {@code --set key=value}, with the keys of a policy. */
public final class SettingOptions {
    @Option(
            names = "--set",
            paramLabel = "KEY=VALUE",
            description = "A setting of Rideout's, such as deadline=10s. Repeatable.")
    private List<String> pairs = new ArrayList<>();

    /** The last value of a key wins. A key may keep the prefix that it has in a URL. */
    public Map<String, String> settings() {
        var settings = new LinkedHashMap<String, String>();
        for (String pair : pairs) {
            int equals = pair.indexOf('=');
            if (equals < 1) {
                throw new UsageException("--set takes KEY=VALUE, not '" + pair + "'.");
            }
            settings.put(pair.substring(0, equals).replaceFirst("^rideout\\.", ""), pair.substring(equals + 1));
        }
        return settings;
    }
}
