package dev.rideout.rabbitmq;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ConnectionFactory;
import dev.rideout.outbox.Outcome;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Puts copies in queues. It has a connection of its own, because an alarm stops the broker reading from one that
 * publishes, and acknowledgements must get through: they are what frees the memory.
 */
final class Copier implements AutoCloseable {
    /** The broker is up, and didn't take the copy. The message holds no payload. */
    @SuppressWarnings("serial")
    static final class RefusedException extends IOException {
        RefusedException(String queue, String why) {
            super("RabbitMQ did not take a message for the queue " + queue + ": " + why);
        }
    }

    private final String name;
    private final ConnectionFactory factory;
    private final Duration timeout;
    private final ReentrantLock lock = new ReentrantLock();
    private @Nullable Link link;
    private boolean closed;

    Copier(String name, ConnectionFactory factory, Duration timeout) {
        this.name = name;
        this.factory = factory;
        this.timeout = timeout;
    }

    int frameMax() throws IOException {
        return link().ask(Connection::getFrameMax);
    }

    /** Returns only if the broker has routed the copy to the queue and confirmed it. */
    void put(String queue, AMQP.BasicProperties properties, byte[] body) throws IOException {
        Outcome outcome = Link.await(link().publish(new Publication(queue, properties, body)));
        if (outcome instanceof Outcome.Unavailable unavailable) {
            throw Outages.checked(unavailable.cause());
        } else if (outcome instanceof Outcome.Failed failed) {
            throw new RefusedException(queue, failed.error());
        } else if (outcome instanceof Outcome.Unroutable) {
            throw new RefusedException(queue, "it is missing, full or down");
        }
    }

    private Link link() throws IOException {
        lock.lock();
        try {
            if (closed) {
                throw new IOException("Closed");
            }
            if (link == null || !link.isAlive()) {
                link = Link.open(name + "-copies", factory, "", timeout);
            }
            return link;
        } finally {
            lock.unlock();
        }
    }

    @Override
    public void close() {
        Link last;
        lock.lock();
        try {
            closed = true;
            last = link;
        } finally {
            lock.unlock();
        }
        if (last != null) {
            last.end(new IOException("Closed"));
            last.awaitEnd();
        }
    }
}
