package dev.rideout.spring.setup;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Policy;
import dev.rideout.jdbc.RideoutDriver;
import java.io.IOException;
import java.lang.reflect.RecordComponent;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.util.StringUtils;
import org.yaml.snakeyaml.Yaml;

@Tag("once")
class MetadataTest {
    private static final Path DOCS = Path.of("../docs");
    private static final Pattern CODE = Pattern.compile("`([^`]+)`");

    /** Every property, with * for a map's key. */
    private final Set<String> known = new TreeSet<>();

    private final Map<String, Object> defaults = new HashMap<>();

    MetadataTest() throws Exception {
        Map<String, List<Map<String, Object>>> metadata = new Yaml()
                .load(Files.readString(Path.of("src/main/resources/META-INF/spring-configuration-metadata.json")));
        for (Map<String, Object> property : Objects.requireNonNull(metadata.get("properties"))) {
            String name = String.valueOf(property.get("name"));
            String type = String.valueOf(property.get("type"));
            assertThat(property).containsKey("description");
            defaults.put(name, String.valueOf(property.get("defaultValue")));
            if (type.startsWith("java.util.Map")) {
                add(name + ".*", Class.forName(type.substring(type.indexOf(',') + 1, type.length() - 1)));
            } else {
                known.add(name);
            }
        }
    }

    private void add(String name, Class<?> type) {
        if (!type.isRecord()) {
            known.add(type == Map.class ? name + ".*" : name);
            return;
        }
        for (RecordComponent part : type.getRecordComponents()) {
            add(name + "." + part.getName().replaceAll("[A-Z]", "-$0").toLowerCase(Locale.ROOT), part.getType());
        }
    }

    @Test
    void everySectionHasEveryKeyOfItsPolicyAndTheDriver() {
        for (String section : List.of(
                "jdbc",
                "datasources.*",
                "http",
                "dependencies.*",
                "jobs.*.policy",
                "consumers.*.policy",
                "relay.destinations.*.policy")) {
            Set<String> keys = section.matches("jdbc|datasources.*") ? RideoutDriver.keys() : Policy.keys();
            assertThat(known)
                    .containsAll(keys.stream()
                            .map(key -> "rideout." + section + "." + key)
                            .toList());
        }
    }

    @Test
    void theDefaultsAreThePolicys() {
        Policy.defaults()
                .forDatabase()
                .settings()
                .forEach((key, value) -> assertThat(defaults)
                        .containsEntry("rideout.jdbc." + key, key.equals("journal") ? "null" : value));
        Policy.defaults()
                .settings()
                .forEach((key, value) -> assertThat(defaults)
                        .containsEntry("rideout.http." + key, key.equals("journal") ? "null" : value));
    }

    @Test
    void everyPropertyInTheDocsIsKnown() throws IOException {
        Set<String> documented = new TreeSet<>();
        try (var pages = Files.newDirectoryStream(DOCS, "spring*.md")) {
            for (Path page : pages) {
                collect(Files.readAllLines(page), documented);
            }
        }
        assertThat(documented).contains("rideout.http.services.*.sticky-by");
        assertThat(documented)
                .allSatisfy(name -> assertThat(known).as(name).anyMatch(property -> overlap(name, property)));
    }

    /** A table that is headed "Under `prefix.`" leaves the prefix out, and `.b` after `a.a` stands for `a.b`. */
    private static void collect(List<String> lines, Set<String> into) {
        String prefix = "";
        for (String line : lines) {
            List<String> names = new ArrayList<>();
            CODE.matcher(line)
                    .results()
                    .map(code -> code.group(1))
                    .filter(code -> code.startsWith("rideout."))
                    .forEach(names::add);
            if (line.startsWith("| Under ") && !names.isEmpty()) {
                prefix = names.get(0);
            } else if (!line.startsWith("|")) {
                prefix = "";
            } else if (!prefix.isEmpty()) {
                String parent = "";
                for (String key : CODE.matcher(line.split("\\|", -1)[1])
                        .results()
                        .map(code -> code.group(1))
                        .toList()) {
                    if (!key.startsWith("-")) {
                        String whole = key.startsWith(".") ? parent + key : prefix + key;
                        parent = whole.substring(0, whole.lastIndexOf('.'));
                        names.add(whole);
                    }
                }
            }
            names.forEach(name -> into.add(name.replaceFirst("[=:].*", "").replaceAll("<[^>]*>|[A-Z][A-Z-]{2,}", "*")));
        }
    }

    /** Whether the name is the property or a section above it. */
    private static boolean overlap(String name, String property) {
        String[] given = StringUtils.tokenizeToStringArray(name, ".");
        String[] real = StringUtils.tokenizeToStringArray(property, ".");
        return given.length <= real.length
                && IntStream.range(0, given.length)
                        .allMatch(i -> given[i].equals(real[i]) || given[i].equals("*") || real[i].equals("*"));
    }
}
