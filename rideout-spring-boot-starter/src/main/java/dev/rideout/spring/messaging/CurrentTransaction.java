package dev.rideout.spring.messaging;

import jakarta.persistence.EntityManagerFactory;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.core.ConnectionCallback;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.orm.jpa.JpaTransactionManager;
import org.springframework.transaction.IllegalTransactionStateException;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.util.ClassUtils;

/**
 * Joins the transaction that Spring has open on one data source.
 *
 * <p>A connection that is bound to the thread proves nothing: Spring binds one for any data source that is used during
 * another's transaction, and nobody commits it. So this takes part as a transaction manager would, with mandatory
 * propagation. That also marks the transaction for rollback when the work fails, which JPA needs: a savepoint would
 * undo rows that the persistence context still believes in.
 */
final class CurrentTransaction {
    private static final boolean HAS_JPA = Stream.of(
                    "org.springframework.orm.jpa.JpaTransactionManager", "jakarta.persistence.EntityManager")
            .allMatch(name -> ClassUtils.isPresent(name, CurrentTransaction.class.getClassLoader()));

    interface Work<T> {
        T run(Connection connection, Runnable flush) throws SQLException;
    }

    private final String user;
    private final JdbcTemplate jdbc;
    private final DataSource dataSource;
    private final PlatformTransactionManager plain;

    CurrentTransaction(String user, JdbcTemplate jdbc) {
        this.user = user;
        this.jdbc = jdbc;
        dataSource = Objects.requireNonNull(jdbc.getDataSource());
        plain = new DataSourceTransactionManager(dataSource);
    }

    /** Flushes what JPA holds back, and then runs the work on the transaction's connection. */
    <T> T join(Work<T> work) {
        // Synchronization ends before the listeners for a transaction's end run, while its connection is still bound.
        if (!TransactionSynchronizationManager.isActualTransactionActive()
                || !TransactionSynchronizationManager.isSynchronizationActive()
                || Callbacks.isAfterCommit()) {
            throw refusal("there is none. Call it from a @Transactional method, through the bean's proxy");
        }
        // Hibernate flushes within the commit, and an entity's listener may still write then.
        if (Endings.isEnding(TransactionSynchronizationManager.getResource(dataSource)) && !Callbacks.isInHibernate()) {
            throw refusal("the current one has ended. After a commit or a rollback, use the propagation REQUIRES_NEW");
        }
        if (TransactionSynchronizationManager.isCurrentTransactionReadOnly()) {
            throw refusal("the current one is read-only");
        }
        if (!TransactionSynchronizationManager.hasResource(dataSource)) {
            throw foreign();
        }
        PlatformTransactionManager jpa = HAS_JPA ? Jpa.managerOn(dataSource) : null;
        TransactionTemplate template = new TransactionTemplate(jpa == null ? plain : jpa);
        template.setPropagationBehavior(TransactionDefinition.PROPAGATION_MANDATORY);
        AtomicBoolean joined = new AtomicBoolean();
        try {
            return Objects.requireNonNull(template.execute(status -> {
                joined.set(true);
                Runnable flush = jpa == null || Callbacks.isInHibernate() ? () -> {} : status::flush;
                flush.run();
                return jdbc.execute((ConnectionCallback<T>) connection -> work.run(connection, flush));
            }));
        } catch (RuntimeException | Error e) {
            if (!joined.get() && e instanceof IllegalTransactionStateException) {
                throw foreign();
            }
            if (jpa == null) {
                Endings.noteFailure();
            }
            throw e;
        }
    }

    private IllegalTransactionStateException foreign() {
        return refusal("the current one isn't on its DataSource. Use that one's transaction manager, or set rideout."
                + user + ".data-source");
    }

    private IllegalTransactionStateException refusal(String why) {
        return new IllegalTransactionStateException(
                "The " + user + " works only inside a writing transaction, and " + why + ". Nothing was written.");
    }

    /** Loaded only where JPA is on the class path. */
    private static final class Jpa {
        /** A manager that sees the thread's open JPA transaction on the data source, if there is one. */
        static @Nullable PlatformTransactionManager managerOn(DataSource dataSource) {
            for (var resource :
                    TransactionSynchronizationManager.getResourceMap().entrySet()) {
                if (resource.getKey() instanceof EntityManagerFactory factory
                        && resource.getValue() instanceof EntityManagerHolder holder
                        && holder.getEntityManager().isJoinedToTransaction()) {
                    JpaTransactionManager manager = new JpaTransactionManager(factory);
                    if (dataSource.equals(manager.getDataSource())) {
                        return manager;
                    }
                }
            }
            return null;
        }
    }
}
