package dev.rideout.cli.explain;

import dev.rideout.Policy;
import dev.rideout.cli.command.UsageException;
import dev.rideout.cli.explain.FlatFile.Entry;
import dev.rideout.jdbc.RideoutDriver;
import dev.rideout.spi.Settings;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The properties of the Spring Boot starter, in any of Boot's relaxed spellings. */
final class StarterKeys {
    private static final Set<String> SECTIONS = Set.of(
            "enabled",
            "alerts",
            "jdbc",
            "datasources",
            "dependencies",
            "http",
            "outbox",
            "inbox",
            "relay",
            "jobs",
            "consumers");

    /** The name of the bean that Boot makes of {@code spring.datasource}. */
    private static final String USUAL_BEAN = "dataSource";

    /** A property, and the words of its name after {@code rideout}. */
    private record Property(List<String> path, Entry entry) {}

    private final Path file;
    private final List<Property> properties = new ArrayList<>();
    private final Function<Entry, String> text;
    private final Source source;

    /** @param text gives a value with its variables filled in */
    StarterKeys(Path file, List<Entry> prefixed, Function<Entry, String> text, Source source) {
        this.file = file;
        this.text = text;
        this.source = source;
        for (Entry entry : prefixed) {
            List<String> words = List.of(entry.key().split("\\.", -1));
            properties.add(new Property(words.subList(1, words.size()), entry));
        }
    }

    boolean arePresent() {
        return properties.stream().anyMatch(property -> SECTIONS.contains(uniform(property.path.get(0))));
    }

    /** Whether this entry is {@code rideout.journal}, the one key that a plain policy has too. */
    static boolean isJournal(Entry entry) {
        return entry.key().equalsIgnoreCase("rideout.journal");
    }

    /**
     * Puts the subject's settings in the source, the more particular over the common.
     *
     * @return the entry that turns Rideout off for the subject, if there is one
     */
    Optional<Entry> read(@Nullable String name) {
        for (Property property : properties) {
            if (!SECTIONS.contains(uniform(property.path.get(0)))
                    && !isJournal(property.entry)
                    && property.entry.key().matches("[\\w.-]{1,128}")) {
                throw new UsageException(property.entry.place() + ": The starter has no section rideout."
                        + property.path.get(0) + ". Did you mean rideout."
                        + (Policy.keys().contains(property.path.get(0))
                                ? "jdbc." + property.path.get(0)
                                : Settings.nearest(property.path.get(0), SECTIONS))
                        + "?");
            }
        }
        Map<String, Entry> found = new LinkedHashMap<>();
        under("journal").forEach(property -> found.put("journal", property.entry));
        switch (source.subject()) {
            case DATABASE -> {
                under("alerts", "webhook").stream()
                        .filter(property -> !text.apply(property.entry).isBlank())
                        .forEach(property -> found.put(DriverKeys.WEBHOOK, property.entry));
                found.putAll(section("jdbc"));
                found.putAll(section("datasources", bean(name)));
            }
            case HTTP -> {
                found.putAll(section("http"));
                found.keySet()
                        .removeIf(key ->
                                key.startsWith("services.") || uniform(key).equals("generatekeysfor"));
                source.note("Spring's own read-timeout, if it is set, limits each attempt too. It is not counted.");
            }
            default -> found.putAll(section("dependencies", dependency(name)));
        }
        Stream<Entry> switches = Stream.concat(
                under("enabled").stream().map(Property::entry), Stream.ofNullable(found.remove("enabled")));
        Optional<Entry> off = switches.filter(this::isOff).findFirst();
        if (off.isEmpty()) {
            found.forEach((key, entry) -> source.put(key, text.apply(entry), entry.place()));
        }
        return off;
    }

    static boolean isUsualBean(@Nullable String name) {
        return name == null || uniform(name).equals(uniform(USUAL_BEAN));
    }

    private boolean isOff(Entry entry) {
        // Boot's YAML reader takes these words for booleans.
        String value = text.apply(entry).strip();
        if (!value.matches("(?i)true|false|yes|no|on|off")) {
            throw new UsageException(entry.place() + ": " + entry.key() + " must be true or false.");
        }
        return value.matches("(?i)false|no|off");
    }

    private String bean(@Nullable String name) {
        Set<String> names = names("datasources");
        if (!isUsualBean(name)) {
            return chosen(Objects.requireNonNull(name), names, "rideout.datasources");
        }
        names.stream()
                .filter(other -> !isUsualBean(other))
                .forEach(other ->
                        source.note("rideout.datasources." + other + " is not counted. Choose it with --name."));
        return USUAL_BEAN;
    }

    private String dependency(@Nullable String name) {
        Set<String> names = names("dependencies");
        if (name != null) {
            return chosen(name, names, "rideout.dependencies");
        } else if (names.size() != 1) {
            throw new UsageException(file
                    + (names.isEmpty()
                            ? ": The file has nothing under rideout.dependencies."
                            : ": Which dependency? Give --name with one of " + String.join(", ", names) + "."));
        }
        return names.iterator().next();
    }

    private String chosen(String name, Set<String> names, String section) {
        if (names.stream().noneMatch(other -> uniform(other).equals(uniform(name)))) {
            throw new UsageException(file + ": " + section + " has no " + Settings.quote(name) + "."
                    + (names.isEmpty() ? "" : " Did you mean " + Settings.nearest(name, names) + "?"));
        }
        return name;
    }

    private Set<String> names(String section) {
        Map<String, String> names = new TreeMap<>();
        under(section).stream()
                .flatMap(property -> property.path.stream().limit(1))
                .filter(name -> name.matches("[\\w-]{1,128}"))
                .forEach(name -> names.putIfAbsent(uniform(name), name));
        return new TreeSet<>(names.values());
    }

    /** The entries of a section by their canonical keys. An unknown key stays as it is, for the policy to refuse. */
    private Map<String, Entry> section(String... prefix) {
        Map<String, Entry> entries = new LinkedHashMap<>();
        for (Property property : under(prefix)) {
            String typed = String.join(".", property.path);
            if (typed.isEmpty() && property.entry.text().isEmpty()) {
                continue;
            }
            String key = Stream.concat(RideoutDriver.keys().stream(), Stream.of("enabled"))
                    .filter(known -> uniform(known).equals(uniform(typed)))
                    .findAny()
                    .orElse(typed);
            Entry other = entries.put(key, property.entry);
            if (other != null && !other.text().equals(property.entry.text())) {
                throw new UsageException(
                        property.entry.place() + ": This and " + other.place() + " disagree. Keep one.");
            }
        }
        return entries;
    }

    private List<Property> under(String... prefix) {
        List<String> wanted = Stream.of(prefix).map(StarterKeys::uniform).toList();
        return properties.stream()
                .filter(property -> property.path.stream()
                        .limit(prefix.length)
                        .map(StarterKeys::uniform)
                        .toList()
                        .equals(wanted))
                .map(property ->
                        new Property(property.path.subList(prefix.length, property.path.size()), property.entry))
                .toList();
    }

    private static String uniform(String name) {
        return name.toLowerCase(Locale.ROOT).replaceAll("[-_.]", "");
    }
}
