package dev.rideout.spring.messaging;

import dev.rideout.outbox.Job;
import dev.rideout.outbox.Message;
import dev.rideout.spring.Outbox;
import java.util.Optional;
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

    @Override
    public Optional<String> schedule(Job job) {
        return transaction.join((connection, flush) -> outbox.schedule(connection, job));
    }

    @Override
    public Optional<String> schedule(Job job, Object payload) {
        return transaction.join(
                (connection, flush) -> outbox.schedule(connection, job.payload(payloads.write(payload))));
    }

    @Override
    public boolean cancel(String type, String id) {
        return transaction.join((connection, flush) -> outbox.cancel(connection, type, id));
    }

    @Override
    public boolean cancelByKey(String type, String uniqueKey) {
        return transaction.join((connection, flush) -> outbox.cancelByKey(connection, type, uniqueKey));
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
