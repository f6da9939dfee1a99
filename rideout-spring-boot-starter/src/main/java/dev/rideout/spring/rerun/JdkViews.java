package dev.rideout.spring.rerun;

import java.io.IOException;
import java.io.ObjectOutputStream;
import java.io.OutputStream;
import java.util.Collection;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Looks behind the unmodifiable, synchronized and checked views of {@link java.util.Collections}. */
final class JdkViews {
    private static final Pattern NAMES = Pattern.compile(
            "java\\.util\\.Collections\\$(Unmodifiable|Synchronized|Checked)\\w*(Collection|List|Set|Map|Queue)");

    private static final ClassValue<Boolean> IS_VIEW = new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
            return NAMES.matcher(type.getName()).matches();
        }
    };

    private JdkViews() {}

    /** The collection behind a view, if reading it through the view might load it. For any other object, null. */
    static @Nullable Object lazyBacking(Object object) {
        if (!IS_VIEW.get(object.getClass())) {
            return null;
        }
        Object backing;
        try (BackingFinder finder = new BackingFinder()) {
            finder.writeObject(object);
            backing = finder.found;
        } catch (IOException e) {
            return null;
        }
        if (!(backing instanceof Collection || backing instanceof Map)) {
            return null;
        }
        boolean plain =
                JdkShapes.covers(backing.getClass()) && Shape.ofObject(backing).kind() == Shape.Kind.DATA;
        return plain ? null : backing;
    }

    /**
     * A view's fields are closed to reflection, but serialization offers each of them for replacement. The backing
     * collection comes first, and is replaced with null, so nothing in it is read or written.
     */
    private static final class BackingFinder extends ObjectOutputStream {
        private @Nullable Object found;

        BackingFinder() throws IOException {
            super(OutputStream.nullOutputStream());
            enableReplaceObject(true);
        }

        @Override
        protected @Nullable Object replaceObject(Object object) {
            if (found == null && IS_VIEW.get(object.getClass())) {
                return object;
            }
            found = found == null ? object : found;
            return null;
        }
    }
}
