package dev.rideout.cli.relay;

import dev.rideout.cli.yaml.Document;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;

/** A file with a broker's settings alone, as they stand under a destination of the relay's file. */
public final class SettingsFile {
    private SettingsFile() {}

    public static Map<String, String> read(Path file, Map<String, String> environment) {
        Map<String, String> settings = new LinkedHashMap<>();
        Document.read(file, environment).entries().forEach((key, value) -> settings.put(key, value.text()));
        return settings;
    }
}
