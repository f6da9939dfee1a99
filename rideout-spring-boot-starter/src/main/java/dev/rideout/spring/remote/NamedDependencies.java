package dev.rideout.spring.remote;

import static dev.rideout.spring.setup.Methods.describe;

import dev.rideout.Dependency;
import dev.rideout.spi.Settings;
import dev.rideout.spring.setup.BadSettingException;
import dev.rideout.spring.setup.Sections;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.beans.factory.ObjectProvider;

/** Finds the dependency that an annotation names. */
final class NamedDependencies {
    private final ObjectProvider<Dependency> dependencies;
    private final Map<String, Dependency> found = new ConcurrentHashMap<>();

    NamedDependencies(ObjectProvider<Dependency> dependencies) {
        this.dependencies = dependencies;
    }

    /** @throws BadSettingException unless exactly one has the name */
    Dependency get(String name, Method user) {
        Dependency known = found.get(name);
        if (known != null) {
            return known;
        }
        List<Dependency> all = dependencies.stream().toList();
        List<Dependency> matches = all.stream()
                .filter(each -> Sections.uniform(each.name()).equals(Sections.uniform(name)))
                .toList();
        String property = DependencyBeans.PREFIX + "." + name;
        if (matches.size() > 1) {
            throw new BadSettingException(
                    property, describe(user) + " calls it, and several Dependency beans have this name. Keep one.");
        }
        if (matches.isEmpty()) {
            List<String> names = all.stream().map(Dependency::name).toList();
            throw new BadSettingException(
                    property,
                    describe(user) + " calls this dependency, but it isn't configured. Give it a key, such as "
                            + property + ".max-attempts=3."
                            + (names.isEmpty() ? "" : " Or did you mean " + Settings.nearest(name, names) + "?"));
        }
        found.put(name, matches.get(0));
        return matches.get(0);
    }
}
