package dev.rideout.spring.setup;

import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Lets a type be recognised by name, where its library may not be on the class path. */
public final class Supertypes {
    private Supertypes() {}

    /** The names of a type, and of all that it extends or implements. */
    public static Set<String> namesOf(Class<?> type) {
        Set<String> names = new HashSet<>();
        collect(type, names);
        return names;
    }

    private static void collect(@Nullable Class<?> type, Set<String> names) {
        if (type != null && names.add(type.getName())) {
            collect(type.getSuperclass(), names);
            for (Class<?> implemented : type.getInterfaces()) {
                collect(implemented, names);
            }
        }
    }
}
