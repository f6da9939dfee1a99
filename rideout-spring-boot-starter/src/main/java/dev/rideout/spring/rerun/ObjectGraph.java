package dev.rideout.spring.rerun;

import dev.rideout.spring.rerun.Shape.Kind;
import java.lang.reflect.Field;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.EnumSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Walks from a call's arguments to all that they reach, and saves what each object holds. It changes nothing. */
final class ObjectGraph {
    /** The most fields and elements that are read for one call. */
    static final int LIMIT = 1_000_000;

    /** How many objects deep a callback's captured variables are searched for entities. */
    private static final int SEARCH_DEPTH = 5;

    /** The depth counts from the nearest callback. */
    private record Visit(Object object, Shape shape, Access access, int depth) {}

    private final SingletonBeans singletons;
    private final Queue<Visit> waiting = new ArrayDeque<>();

    /** For each object, the accesses by which it was found. */
    private final IdentityHashMap<Object, Set<Access>> found = new IdentityHashMap<>();

    private final List<SavedContents> saved = new ArrayList<>();
    private @Nullable Set<Object> beans;
    private long size;
    private @Nullable String oneUse;
    private @Nullable String gap;

    ObjectGraph(@Nullable Object[] arguments, SingletonBeans singletons) {
        this.singletons = singletons;
        for (Object argument : arguments) {
            add(argument, Access.GIVEN, 0);
        }
        while (!waiting.isEmpty() && size <= LIMIT) {
            visit(waiting.remove());
        }
        if (size > LIMIT) {
            gap = "its arguments hold more than " + LIMIT + " fields and elements";
        }
        waiting.clear();
    }

    List<SavedContents> saved() {
        return saved;
    }

    /** All that was found, but for values and beans. */
    Collection<Object> objects() {
        return found.keySet();
    }

    /** The class of a stream or an iterator that an attempt may use up unseen, if there is one. */
    @Nullable
    String oneUse() {
        return oneUse;
    }

    /** Why the saved contents aren't the whole state, if they aren't. */
    @Nullable
    String gap() {
        return gap;
    }

    private void add(@Nullable Object object, Access by, int depth) {
        if (object == null) {
            return;
        }
        Shape shape = Shape.ofObject(object);
        if (shape.kind() == Kind.VALUE || shape.kind() == Kind.SERVICE || isBean(object)) {
            return;
        }
        Access access = by.to(shape);
        if (access.isCaptured() && (depth > SEARCH_DEPTH || (depth > 1 && shape.threadSafe()))) {
            return;
        }
        if (found.computeIfAbsent(object, unseen -> EnumSet.noneOf(Access.class))
                .add(access)) {
            boolean countsAfresh = !access.isCaptured() || (shape.kind() == Kind.CALLBACK && depth <= 1);
            waiting.add(new Visit(object, shape, access, countsAfresh ? 0 : depth));
        }
    }

    private boolean isBean(Object object) {
        beans = beans == null ? singletons.current() : beans;
        return beans.contains(object);
    }

    private void visit(Visit visit) {
        Kind kind = visit.shape.kind();
        String type = visit.object.getClass().getTypeName();
        boolean searchedOnly = visit.access.isCaptured();
        // A stream that a callback names is its input. One that lies deeper belongs to some client or server.
        if (searchedOnly && (kind == Kind.ONE_USE || kind == Kind.CURSOR) && visit.depth <= 1) {
            searchedOnly = false;
        }
        if (!searchedOnly) {
            switch (kind) {
                case ONE_USE -> {
                    gap = usedUp(type);
                    oneUse = visit.access.isShared() ? oneUse : type;
                }
                case SESSION -> gap = OpenEntityManagers.MANAGED;
                case UNREADABLE -> gap = unreadable(type);
                default -> {}
            }
        }
        try {
            Object backing = JdkViews.lazyBacking(visit.object);
            if (backing != null) {
                add(backing, visit.access, visit.depth);
                return;
            }
            for (Contents contents : visit.shape.contents()) {
                read(visit, contents, !searchedOnly);
            }
        } catch (RuntimeException e) {
            // Another thread is changing a collection, or it is a view of one that can no longer load.
            gap = searchedOnly ? gap : unreadable(type);
        }
    }

    private void read(Visit visit, Contents contents, boolean save) {
        size += contents.size(visit.object);
        if (size > LIMIT) {
            return;
        }
        @Nullable Object[] values = contents.read(visit.object);
        if (save) {
            saved.add(new SavedContents(visit.object, contents, values, visit.access));
        }
        for (int i = 0; i < values.length; i++) {
            Object value = values[i];
            if (contents instanceof Contents.Fields all && value != null) {
                addField(visit, all, i, value);
            } else {
                add(value, visit.access, visit.depth + 1);
            }
        }
    }

    private void addField(Visit visit, Contents.Fields all, int index, Object value) {
        Field field = all.fields().get(index);
        if (field.isSynthetic() && field.getName().startsWith("this$") && !visit.access.isCaptured()) {
            // The enclosing instance of an inner class is no input.
            add(value, visit.access.isShared() ? Access.CAPTURED_SHARED : Access.CAPTURED, 1);
        } else if (visit.access == Access.OWNED
                && all.transients().get(index)
                && !(value instanceof Collection || value instanceof Map)) {
            // A transient field may point at anything. A collection in one is the entity's own, as its events are.
            add(value, Access.GIVEN, 0);
        } else {
            add(value, visit.access, visit.depth + 1);
        }
    }

    static String usedUp(String type) {
        return "an attempt may have used up the " + type + " in its arguments";
    }

    private static String unreadable(String type) {
        return "the state of the " + type + " in its arguments can't be read";
    }
}
