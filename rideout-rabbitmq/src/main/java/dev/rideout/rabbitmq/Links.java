package dev.rideout.rabbitmq;

import java.io.IOException;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One link at a time. The next is opened only when it is asked for, so nothing reconnects by itself. */
final class Links implements AutoCloseable {
    private final Supplier<Link> opener;
    private final String closedMessage;
    private final ReentrantLock lock = new ReentrantLock();
    private @Nullable Link link;
    private boolean closed;

    Links(Supplier<Link> opener, String closedMessage) {
        this.opener = opener;
        this.closedMessage = closedMessage;
    }

    Link current() throws IOException {
        lock.lock();
        try {
            if (closed) {
                throw new IOException(closedMessage);
            }
            if (link == null || !link.isAlive()) {
                link = opener.get();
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
            last.end(new IOException(closedMessage));
            last.awaitEnd();
        }
    }
}
