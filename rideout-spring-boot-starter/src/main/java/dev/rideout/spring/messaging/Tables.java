package dev.rideout.spring.messaging;

import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
import org.springframework.core.env.Environment;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.TransactionAwareDataSourceProxy;
import org.springframework.jdbc.support.SQLExceptionTranslator;
import org.springframework.util.unit.DataSize;

/** Opens the outbox and the inbox when they are first asked for, which installs their tables. */
final class Tables {
    private static final String DATA_SOURCE = "data-source";

    private final ApplicationContext context;
    private final Section outboxSettings;
    private final Section inboxSettings;
    private final ReentrantLock opening = new ReentrantLock();
    private volatile dev.rideout.outbox.@Nullable Outbox outbox;

    Tables(ApplicationContext context) {
        this.context = context;
        Environment environment = context.getEnvironment();
        outboxSettings = new Section(environment, "rideout.outbox", DATA_SOURCE, "schema", "max-size");
        inboxSettings = new Section(environment, "rideout.inbox", DATA_SOURCE, "schema", "retention");
    }

    boolean isOutboxConfigured() {
        return !outboxSettings.values().isEmpty();
    }

    boolean isInboxConfigured() {
        return !inboxSettings.values().isEmpty();
    }

    boolean outboxNamesItsDataSource() {
        return outboxSettings.text(DATA_SOURCE).isPresent();
    }

    Optional<dev.rideout.outbox.Outbox> outboxIfOpen() {
        return Optional.ofNullable(outbox);
    }

    /** Always the same object, since a commit wakes only the relay that shares it. */
    dev.rideout.outbox.Outbox outbox() {
        opening.lock();
        try {
            dev.rideout.outbox.Outbox open = outbox;
            if (open == null) {
                var builder = dev.rideout.outbox.Outbox.builder(dataSource(outboxSettings));
                outboxSettings.with("schema", builder::schema);
                applicationName().ifPresent(builder::application);
                outboxSettings.with(
                        "max-size",
                        text -> builder.maxSize(
                                (int) Math.max(0, Math.min(DataSize.parse(text).toBytes(), Integer.MAX_VALUE))));
                open = builder.open();
                outbox = open;
            }
            return open;
        } catch (SQLException e) {
            throw new IllegalStateException("The outbox can't be opened: " + e.getMessage(), e);
        } finally {
            opening.unlock();
        }
    }

    dev.rideout.outbox.Inbox openInbox() {
        var builder = dev.rideout.outbox.Inbox.builder(dataSource(inboxSettings));
        inboxSettings.with("schema", builder::schema);
        applicationName().ifPresent(builder::application);
        inboxSettings.duration("retention", builder::retention);
        try {
            return builder.open();
        } catch (SQLException e) {
            throw new IllegalStateException("The inbox can't be opened: " + e.getMessage(), e);
        }
    }

    CurrentTransaction outboxTransaction() {
        return transaction("outbox", outboxSettings);
    }

    CurrentTransaction inboxTransaction() {
        return transaction("inbox", inboxSettings);
    }

    private Optional<String> applicationName() {
        return Optional.ofNullable(context.getEnvironment().getProperty("spring.application.name"))
                .filter(name -> !name.isBlank());
    }

    private CurrentTransaction transaction(String user, Section settings) {
        JdbcTemplate jdbc = new JdbcTemplate(dataSource(settings));
        context.getBeanProvider(SQLExceptionTranslator.class).ifUnique(jdbc::setExceptionTranslator);
        return new CurrentTransaction(user, jdbc);
    }

    private DataSource dataSource(Section settings) {
        String name = settings.text(DATA_SOURCE).orElse(null);
        List<String> names = List.of(context.getBeanNamesForType(DataSource.class));
        DataSource found = name == null
                ? context.getBeanProvider(DataSource.class).getIfUnique()
                : context.containsBean(name) && context.getBean(name) instanceof DataSource named ? named : null;
        if (found == null) {
            throw settings.bad(
                    DATA_SOURCE,
                    names.isEmpty()
                            ? "The tables need a DataSource, and the application has none."
                            : "Name the DataSource that holds the tables: one of " + String.join(", ", names) + ".");
        }
        // Transaction managers look behind this proxy too. Through it, our own work would join the caller's.
        return found instanceof TransactionAwareDataSourceProxy proxy
                ? Objects.requireNonNull(proxy.getTargetDataSource())
                : found;
    }
}
