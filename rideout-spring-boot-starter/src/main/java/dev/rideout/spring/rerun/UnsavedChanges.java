package dev.rideout.spring.rerun;

import java.util.Map;
import org.hibernate.Session;
import org.hibernate.Version;
import org.hibernate.collection.spi.PersistentCollection;
import org.hibernate.engine.spi.EntityEntry;
import org.hibernate.engine.spi.SessionImplementor;
import org.hibernate.persister.entity.EntityPersister;

/** Tells whether a Hibernate session has changes to flush, and leaves them as they are. */
final class UnsavedChanges {
    /** Hibernate 6 answers by rehearsing a flush, which runs a changed entity's cascades and {@code @PreUpdate} methods. */
    private static final boolean CHECK_HAS_EFFECTS = Version.getVersionString().startsWith("6.");

    private UnsavedChanges() {}

    static boolean mayBeIn(Session session) {
        try {
            return (CHECK_HAS_EFFECTS && anyEntityDiffers(session.unwrap(SessionImplementor.class)))
                    || session.isDirty();
        } catch (RuntimeException e) {
            // An entity may point to one that the method is about to save, so it can't be flushed yet.
            return true;
        }
    }

    private static boolean anyEntityDiffers(SessionImplementor session) {
        for (Map.Entry<Object, EntityEntry> managed :
                session.getPersistenceContext().reentrantSafeEntityEntries()) {
            Object[] loaded = managed.getValue().getLoadedState();
            // A read-only entity has no loaded state, and is never flushed.
            if (loaded != null && differs(managed.getKey(), managed.getValue().getPersister(), loaded, session)) {
                return true;
            }
        }
        return false;
    }

    private static boolean differs(
            Object entity, EntityPersister persister, Object[] loaded, SessionImplementor session) {
        Object[] values = persister.getValues(entity);
        for (Object value : values) {
            if (value instanceof PersistentCollection<?> collection && collection.isDirty()) {
                return true;
            }
        }
        return persister.findDirty(values, loaded, entity, session) != null;
    }
}
