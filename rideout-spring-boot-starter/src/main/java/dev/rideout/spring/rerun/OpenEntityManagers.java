package dev.rideout.spring.rerun;

import jakarta.persistence.EntityManager;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.hibernate.Session;
import org.jspecify.annotations.Nullable;
import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** The entity managers that outlive a transaction, as with open-in-view, and would carry one attempt into the next. */
final class OpenEntityManagers {
    static final String MANAGED = "its arguments hold an entity of an open EntityManager, which a rollback detaches";

    private final List<EntityManager> managers = TransactionSynchronizationManager.getResourceMap().values().stream()
            .filter(EntityManagerHolder.class::isInstance)
            .map(holder -> ((EntityManagerHolder) holder).getEntityManager())
            .toList();

    /**
     * Why a second attempt would lose work, or null. A rollback detaches every entity, so that attempt would succeed
     * without saving a change made before the call, or one that it makes to an entity that it was given.
     *
     * @param startsTransaction whether the session is about to be flushed anyway. If not, it isn't searched for changes,
     *     since that is costly, and any entity in it is taken for a changed one
     */
    @Nullable
    String obstacle(Collection<Object> given, boolean startsTransaction) {
        for (EntityManager manager : managers) {
            if (manager.isOpen() && manager.getDelegate() instanceof Session session) {
                if (managesAny(session, given)) {
                    return MANAGED;
                } else if (startsTransaction
                        ? UnsavedChanges.mayBeIn(session)
                        : session.getStatistics().getEntityCount() > 0) {
                    return "the open EntityManager may have had unsaved changes, which a rollback drops";
                }
            }
        }
        return null;
    }

    void clear() {
        managers.forEach(EntityManager::clear);
    }

    private static boolean managesAny(Session session, Collection<Object> given) {
        Map<Class<?>, Boolean> mapped = new HashMap<>();
        return given.stream()
                .filter(object -> mapped.computeIfAbsent(
                        object.getClass(),
                        type -> session.getMetamodel().getEntities().stream()
                                .anyMatch(entity -> entity.getJavaType() == type)))
                .anyMatch(session::contains);
    }
}
