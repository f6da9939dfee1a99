package dev.rideout.spring.messaging;

import dev.rideout.outbox.Job;
import dev.rideout.outbox.Message;
import dev.rideout.spring.Outbox;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;

/** The outbox on the current transaction's connection. */
final class SpringOutbox implements Outbox {
    private final dev.rideout.outbox.Outbox outbox;
    private final CurrentTransaction transaction;
    private final Payloads payloads;

    SpringOutbox(dev.rideout.outbox.Outbox outbox, CurrentTransaction transaction, Payloads payloads) {
        this.outbox = outbox;
        this.transaction = transaction;
        this.payloads = payloads;
    }

    @Override
    public String add(Message message) {
        return transaction.join((connection, flush) -> outbox.add(connection, message));
    }

    @Override
    public String add(String topic, @Nullable String key, Object payload) {
        // Written after the flush, which gives entities their ids and versions.
        return transaction.join((connection, flush) -> outbox.add(connection, message(topic, key, payload)));
    }

    @Override
    public boolean enqueue(Job job) {
        return transaction.join((connection, flush) -> outbox.add(connection, job));
    }

    @Override
    public void enqueue(String type, Object payload) {
        transaction.join(
                (connection, flush) -> outbox.add(connection, Job.of(type).payload(payloads.write(payload))));
    }

    private Message message(String topic, @Nullable String key, Object payload) {
        Message message = Message.to(topic).payload(payloads.write(payload));
        String type = ClassUtils.getUserClass(payload).getSimpleName();
        if (!Payloads.passes(payload.getClass()) && !type.isEmpty()) {
            message = message.type(type);
        }
        return key == null ? message : message.key(key);
    }
}
