package dev.rideout.spring.setup;

import dev.rideout.Policy;
import dev.rideout.spi.Settings;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName.Form;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.IterableConfigurationPropertySource;
import org.springframework.core.env.Environment;

/**
 * Reads the properties under a prefix, in any of Boot's relaxed forms. Unlike Boot's binder it refuses a key that it
 * doesn't know, since a misspelt limit would otherwise go unnoticed until an outage.
 *
 * <pre>{@code
 * Sections sections = new Sections(environment);
 * for (String name : sections.names("rideout.dependencies")) {
 *     Policy policy = sections.policy("rideout.dependencies." + name);
 * }
 * }</pre>
 */
public final class Sections {
    private static final String JOURNAL = "journal";
    private static final String NESTED = ".*";

    private final Environment environment;

    /** Reads this environment as it stands at each call. */
    public Sections(Environment environment) {
        this.environment = environment;
    }

    /**
     * The values given under a prefix, by their canonical keys. A list is joined with commas. A key such as {@code
     * services.*} stands for a nested section, which is passed over.
     *
     * @throws BadSettingException for a key that is not among those given
     */
    public Map<String, String> settings(String prefix, Set<String> keys) {
        Map<String, String> settings = new TreeMap<>();
        for (ConfigurationPropertySource source : ConfigurationPropertySources.get(environment)) {
            // A list comes whole from one source, as in Boot.
            Map<String, Map<Integer, String>> lists = new HashMap<>();
            for (Given given : under(prefix, source)) {
                if (!given.isHeading() && keys.stream().noneMatch(given::isWithin)) {
                    lists.computeIfAbsent(key(prefix, given, keys), key -> new TreeMap<>())
                            .put(given.index(), given.value());
                }
            }
            lists.forEach((key, items) -> settings.putIfAbsent(key, String.join(",", items.values())));
        }
        settings.replaceAll((key, text) -> resolved(prefix + "." + key, text));
        return settings;
    }

    /** The default policy, changed by {@code rideout.journal} and the keys under a prefix. */
    public Policy policy(String prefix) {
        return policy(prefix, Policy.defaults());
    }

    /** A policy, changed by the keys under a prefix. Unless either names a journal, it gets {@code rideout.journal}. */
    public Policy policy(String prefix, Policy base) {
        return policy(prefix, base, Set.of());
    }

    /** Like {@link #policy(String, Policy)}, for a section that has other keys too. */
    public Policy policy(String prefix, Policy base, Set<String> otherKeys) {
        Set<String> keys = new HashSet<>(Policy.keys());
        keys.addAll(otherKeys);
        Map<String, String> given = settings(prefix, keys);
        given.keySet().retainAll(Policy.keys());
        given.forEach((key, text) -> checked(prefix + "." + key, () -> base.with(Map.of(key, text))));
        if (!base.isSet(JOURNAL)) {
            journal().ifPresent(file -> given.putIfAbsent(JOURNAL, file));
        }
        return checked(prefix, () -> base.with(given));
    }

    /** The value of {@code rideout.journal}. */
    public Optional<String> journal() {
        String property = "rideout." + JOURNAL;
        Optional<String> file = Optional.ofNullable(environment.getProperty(property));
        file.ifPresent(text -> checked(property, () -> Policy.of(Map.of(JOURNAL, text))));
        return file;
    }

    /** The keys of the map under a prefix, spelt as in the configuration files. */
    public Set<String> names(String prefix) {
        Map<String, String> names = new LinkedHashMap<>();
        for (ConfigurationPropertySource source : ConfigurationPropertySources.get(environment)) {
            for (Given given : under(prefix, source)) {
                if (!given.path().isEmpty()) {
                    String name = given.path().get(0);
                    // An environment variable has lost the dashes and capitals that a file may still have.
                    names.merge(uniform(name), name, (first, next) -> first.equals(uniform(first)) ? next : first);
                }
            }
        }
        return new TreeSet<>(names.values());
    }

    /** Runs what reads a property's value, and blames the property for an {@link IllegalArgumentException}. */
    public static <T> T checked(String property, Supplier<T> reader) {
        try {
            return reader.get();
        } catch (IllegalArgumentException e) {
            throw new BadSettingException(property, String.valueOf(e.getMessage()));
        }
    }

    /** What is left of a name once relaxed binding has had its way: two names are the same if this is. */
    public static String uniform(String name) {
        return name.toLowerCase(Locale.ROOT).replaceAll("[^\\p{L}\\p{N}]", "");
    }

    private String resolved(String property, String text) {
        try {
            return environment.resolveRequiredPlaceholders(text);
        } catch (IllegalArgumentException e) {
            // Spring's message quotes the whole value, which may hold a secret.
            throw new BadSettingException(property, "It has a ${placeholder} that can't be resolved.");
        }
    }

    private static String key(String prefix, Given given, Set<String> keys) {
        String spelt = String.join(".", given.path());
        for (String key : keys) {
            if (!key.endsWith(NESTED) && uniform(key).equals(uniform(spelt))) {
                return key;
            }
        }
        if (spelt.isEmpty() || keys.isEmpty()) {
            throw new BadSettingException(
                    prefix, keys.isEmpty() ? "It takes no settings." : "Expected keys beneath it, not a value.");
        }
        // Only its first word says which nested section was meant.
        String rest = spelt.substring(given.path().get(0).length());
        List<String> candidates =
                keys.stream().map(key -> key.replace(NESTED, rest)).toList();
        throw new BadSettingException(
                prefix + "." + spelt,
                "Unknown setting. Did you mean " + prefix + "." + Settings.nearest(spelt, candidates) + "?");
    }

    private static List<Given> under(String prefix, ConfigurationPropertySource source) {
        List<Given> found = new ArrayList<>();
        if (source instanceof IterableConfigurationPropertySource names) {
            ConfigurationPropertyName root = ConfigurationPropertyName.adapt(prefix, '.');
            for (ConfigurationPropertyName name : names) {
                ConfigurationProperty property =
                        root.equals(name) || root.isAncestorOf(name) ? source.getConfigurationProperty(name) : null;
                if (property != null) {
                    found.add(Given.of(name, root.getNumberOfElements(), Objects.toString(property.getValue(), "")));
                }
            }
        }
        return found;
    }

    /** One property: the words of its name after the prefix, and its place if it is an item of a list. */
    private record Given(List<String> path, int index, String value) {
        static Given of(ConfigurationPropertyName name, int skipped, String value) {
            int size = name.getNumberOfElements();
            String last = name.getLastElement(Form.ORIGINAL);
            boolean item = size > skipped + 1 && last.matches("\\d{1,9}");
            List<String> path = IntStream.range(skipped, item ? size - 1 : size)
                    .mapToObj(i -> name.getElement(i, Form.ORIGINAL))
                    .toList();
            return new Given(path, item ? Integer.parseInt(last) : 0, value);
        }

        /** A YAML key with nothing beneath it. */
        boolean isHeading() {
            return path.isEmpty() && (value.isEmpty() || value.equals("{}"));
        }

        boolean isWithin(String key) {
            return key.endsWith(NESTED) && !path.isEmpty() && uniform(key).equals(uniform(path.get(0)));
        }
    }
}
