package dev.rideout.spring.messaging;

import dev.rideout.Listener;
import dev.rideout.spring.Inbox;
import dev.rideout.spring.Outbox;
import dev.rideout.spring.setup.ConditionalOnRideout;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.sql.init.dependency.DependsOnDatabaseInitialization;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Lazy;
import org.springframework.core.env.Environment;

/** Offers the outbox and the inbox, and runs the relay and the consumers that the application has work for. */
@AutoConfiguration
@ConditionalOnRideout
public final class MessagingAutoConfiguration {
    @Bean
    static Endings rideoutEndings() {
        return new Endings();
    }

    @Bean
    Payloads rideoutPayloads(ApplicationContext context) {
        return new Payloads(context);
    }

    @Bean
    Handlers rideoutHandlers(ConfigurableListableBeanFactory beans, Environment environment, Payloads payloads) {
        return new Handlers(beans, environment, payloads);
    }

    // Flyway and Liquibase expect to find a database as they left it, or empty.
    @Bean
    @DependsOnDatabaseInitialization
    Tables rideoutTables(ApplicationContext context) {
        return new Tables(context);
    }

    // Lazy, so that tables are installed only for an application that asks for the bean. That happens at start-up, and
    // not inside its first transaction, which would need a second connection.
    @Bean
    @Lazy
    @ConditionalOnMissingBean
    Outbox rideoutOutbox(Tables tables, Payloads payloads) {
        return new SpringOutbox(tables.outbox(), tables.outboxTransaction(), payloads);
    }

    @Bean
    @Lazy
    @ConditionalOnMissingBean
    Inbox rideoutInbox(Tables tables) {
        dev.rideout.outbox.Inbox inbox = tables.openInbox();
        CurrentTransaction transaction = tables.inboxTransaction();
        return (consumer, id, work) ->
                transaction.join((connection, flush) -> inbox.once(connection, consumer, id, () -> {
                    work.run();
                    flush.run();
                }));
    }

    @Bean
    Messaging rideoutMessaging(
            ApplicationContext context, Tables tables, Handlers handlers, ObjectProvider<Listener> listeners) {
        return new Messaging(tables, new RelayPlan(context, tables, handlers, listeners));
    }

    @Bean
    Consumers rideoutConsumers(ApplicationContext context, Handlers handlers, ObjectProvider<Listener> listeners) {
        return new Consumers(context, handlers, listeners);
    }
}
