package dev.rideout.rabbitmq;

import dev.rideout.spi.Causes;
import java.io.IOException;
import java.util.HashSet;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs each kind of failure once for as long as a trouble lasts, and then its end. */
final class Trouble {
    private static final Logger LOG = LoggerFactory.getLogger(RetryingRabbitMqConsumer.class);

    private final String name;
    private final String activity;
    private final Set<String> told = new HashSet<>();

    Trouble(String name, String activity) {
        this.name = name;
        this.activity = activity;
    }

    void met(Throwable failure) {
        Throwable cause =
                failure.getClass() == IOException.class && failure.getCause() != null ? failure.getCause() : failure;
        // Others' words may quote a header or a login.
        String kind = cause instanceof Copier.RefusedException ? cause.toString() : Causes.describe(cause);
        if (isNew(kind)) {
            LOG.warn("{} can't {}, and keeps trying. Its messages stay in RabbitMQ: {}", name, activity, kind);
        }
    }

    void over() {
        if (forget()) {
            LOG.info("{} can {} again", name, activity);
        }
    }

    private synchronized boolean isNew(String kind) {
        return told.size() < 16 && told.add(kind);
    }

    private synchronized boolean forget() {
        boolean any = !told.isEmpty();
        told.clear();
        return any;
    }
}
