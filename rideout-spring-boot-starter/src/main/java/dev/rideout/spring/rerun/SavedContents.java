package dev.rideout.spring.rerun;

import java.lang.reflect.Field;
import org.jspecify.annotations.Nullable;

/** What one object held before the first attempt. */
@SuppressWarnings("ArrayRecordComponent")
record SavedContents(
        Object holder, Contents contents, @Nullable Object[] values, Access access) {
    /** Names what has changed, or returns null. It may leave out the changes that {@link #restore} is allowed to undo. */
    @Nullable
    String change(boolean exceptUndoable) {
        if (exceptUndoable && access == Access.OWNED && !(contents instanceof Contents.Shown)) {
            return null;
        }
        if (contents.size(holder) > ObjectGraph.LIMIT) {
            return holder.getClass().getTypeName();
        }
        @Nullable Object[] now = contents.read(holder);
        if (now.length != values.length) {
            return holder.getClass().getTypeName();
        }
        for (int i = 0; i < now.length; i++) {
            if (Shape.same(values[i], now[i])) {
                continue;
            }
            if (!(contents instanceof Contents.Fields all)) {
                return holder.getClass().getTypeName();
            }
            Field field = all.fields().get(i);
            if (!exceptUndoable || !isGeneratedId(field, values[i])) {
                return holder.getClass().getTypeName() + "." + field.getName();
            }
        }
        return null;
    }

    /** MyBatis and hand-written mappers put a generated key into an object that nothing marks as an entity. */
    private boolean isGeneratedId(Field field, @Nullable Object before) {
        return access == Access.GIVEN
                && field.getName().equals("id")
                && (before == null || (before instanceof Number number && number.longValue() == 0));
    }

    /** Writes only to an object that has changed, since other threads may be reading one that hasn't. */
    boolean restore() {
        try {
            if (change(false) == null) {
                return true;
            }
            if (access == Access.OWNED) {
                contents.write(holder, values);
            } else if (contents instanceof Contents.Fields all) {
                all.write(holder, values, this::isGeneratedId);
            }
            return access == Access.OWNED || change(false) == null;
        } catch (UnsupportedOperationException e) {
            return false;
        }
    }
}
