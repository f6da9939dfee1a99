package dev.rideout.spring.rerun;

import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.BiPredicate;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/** One way to read what an object holds, a level deep, and to write it back. */
sealed interface Contents {
    @Nullable
    Object[] read(Object holder);

    /** About how many values {@link #read} would copy, so that a huge object needn't be copied to find that out. */
    default int size(Object holder) {
        return 1;
    }

    /** Makes the object hold these values again, or throws {@link UnsupportedOperationException}. */
    default void write(Object holder, @Nullable Object[] values) {
        throw new UnsupportedOperationException();
    }

    /** Final fields are among them, since Hibernate and Spring Data write those too. No getter runs, so nothing loads. */
    record Fields(List<Field> fields, List<Boolean> transients) implements Contents {
        Fields(List<Field> fields) {
            this(fields, fields.stream().map(Fields::isTransient).toList());
        }

        private static boolean isTransient(Field field) {
            return !field.getName().startsWith("$$_hibernate")
                    && (Modifier.isTransient(field.getModifiers())
                            || Stream.of(field.getAnnotations())
                                    .anyMatch(mark -> mark.annotationType()
                                            .getSimpleName()
                                            .equals("Transient")));
        }

        @Override
        public @Nullable Object[] read(Object holder) {
            @Nullable Object[] values = new Object[fields.size()];
            for (int i = 0; i < values.length; i++) {
                values[i] = ReflectionUtils.getField(fields.get(i), holder);
            }
            return values;
        }

        @Override
        public int size(Object holder) {
            return fields.size();
        }

        @Override
        public void write(Object holder, @Nullable Object[] values) {
            write(holder, values, (field, value) -> true);
        }

        void write(Object holder, @Nullable Object[] values, BiPredicate<Field, @Nullable Object> chosen) {
            for (int i = 0; i < values.length; i++) {
                Field field = fields.get(i);
                if (chosen.test(field, values[i]) && !Shape.same(values[i], ReflectionUtils.getField(field, holder))) {
                    ReflectionUtils.setField(field, holder, values[i]);
                }
            }
        }
    }

    record ArrayElements() implements Contents {
        @Override
        public @Nullable Object[] read(Object holder) {
            return ((Object[]) holder).clone();
        }

        @Override
        public int size(Object holder) {
            return Array.getLength(holder);
        }

        @Override
        public void write(Object holder, @Nullable Object[] values) {
            System.arraycopy(values, 0, holder, 0, values.length);
        }
    }

    record Elements() implements Contents {
        @Override
        public @Nullable Object[] read(Object holder) {
            return ((Collection<?>) holder).toArray();
        }

        @Override
        public int size(Object holder) {
            return ((Collection<?>) holder).size();
        }

        @Override
        @SuppressWarnings("unchecked") // It gets back only what it held.
        public void write(Object holder, @Nullable Object[] values) {
            Collection<@Nullable Object> collection = (Collection<@Nullable Object>) holder;
            if (collection instanceof List<@Nullable Object> list && list.size() == values.length) {
                // A list of a fixed size can't be cleared.
                var remaining = Arrays.asList(values).iterator();
                list.replaceAll(current -> remaining.next());
            } else {
                collection.clear();
                collection.addAll(Arrays.asList(values));
            }
        }
    }

    /** A map's keys and values, in turn. */
    record Entries() implements Contents {
        @Override
        public @Nullable Object[] read(Object holder) {
            List<@Nullable Object> values = new ArrayList<>();
            ((Map<?, ?>) holder).forEach((key, value) -> {
                values.add(key);
                values.add(value);
            });
            return values.toArray();
        }

        @Override
        public int size(Object holder) {
            return (int) Math.min(Integer.MAX_VALUE, 2L * ((Map<?, ?>) holder).size());
        }

        @Override
        @SuppressWarnings("unchecked") // It gets back only what it held.
        public void write(Object holder, @Nullable Object[] values) {
            Map<@Nullable Object, @Nullable Object> map = (Map<@Nullable Object, @Nullable Object>) holder;
            map.clear();
            for (int i = 0; i < values.length; i += 2) {
                map.put(values[i], values[i + 1]);
            }
        }
    }

    /** What a JDK object shows through its methods. It tells of a change, and can't undo one. */
    record Shown(Function<Object, List<?>> view) implements Contents {
        @Override
        public @Nullable Object[] read(Object holder) {
            return view.apply(holder).toArray();
        }
    }
}
