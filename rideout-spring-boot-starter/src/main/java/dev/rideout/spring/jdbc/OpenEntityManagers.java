package dev.rideout.spring.jdbc;

import jakarta.persistence.EntityManager;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.hibernate.Hibernate;
import org.hibernate.Session;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** The entity managers that outlive a transaction, as with open-in-view, and would carry one attempt into the next. */
final class OpenEntityManagers {
    private static final int DEEPEST = 5;

    private OpenEntityManagers() {}

    /**
     * What clears them between attempts.
     *
     * @return null if that would lose work: a rollback detaches every entity, so a second attempt would succeed without
     *     saving a change made before the call, or one that it makes to an entity that it was given
     */
    static @Nullable Runnable resetFor(@Nullable Object[] arguments) {
        List<EntityManager> managers = TransactionSynchronizationManager.getResourceMap().values().stream()
                .filter(EntityManagerHolder.class::isInstance)
                .map(holder -> ((EntityManagerHolder) holder).getEntityManager())
                .toList();
        for (EntityManager manager : managers) {
            if (manager.getDelegate() instanceof Session session
                    && (holdsEntity(arguments, session, DEEPEST) || session.isDirty())) {
                return null;
            }
        }
        return () -> managers.forEach(EntityManager::clear);
    }

    private static boolean holdsEntity(@Nullable Object value, Session session, int depth) {
        if (value == null || depth < 0) {
            return false;
        }
        if (!Hibernate.isInitialized(value)) {
            return true;
        }
        Collection<?> parts = parts(value);
        if (parts != null) {
            return parts.stream().anyMatch(part -> holdsEntity(part, session, depth - 1));
        }
        return session.getMetamodel().getEntities().stream()
                        .anyMatch(type -> type.getJavaType().isInstance(value))
                && session.contains(value);
    }

    private static @Nullable Collection<?> parts(Object value) {
        if (value instanceof Object[] array) {
            return Arrays.asList(array);
        }
        if (value instanceof Map<?, ?> map) {
            return List.of(map.keySet(), map.values());
        }
        if (value instanceof Optional<?> optional) {
            return optional.stream().toList();
        }
        if (value instanceof Record) {
            DirectFieldAccessor fields = new DirectFieldAccessor(value);
            return Arrays.stream(value.getClass().getRecordComponents())
                    .map(component -> fields.getPropertyValue(component.getName()))
                    .toList();
        }
        return value instanceof Collection<?> collection ? collection : null;
    }
}
