package dev.rideout.spring.messaging;

import dev.rideout.outbox.Relay;
import java.sql.SQLException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.context.SmartLifecycle;

/**
 * Runs the relay while the context runs, and gives access to it and to its outbox.
 *
 * <pre>{@code
 * Status status = messaging.outbox().orElseThrow().status();
 * }</pre>
 */
public final class Messaging implements SmartLifecycle {
    /** Below the web server's and the consumers': the relay runs before they add a message, and until they are done. */
    static final int PHASE = DEFAULT_PHASE - 8192;

    private final Tables tables;
    private final RelayPlan plan;
    private volatile @Nullable Relay relay;
    private volatile boolean running;

    Messaging(Tables tables, RelayPlan plan) {
        this.tables = tables;
        this.plan = plan;
    }

    /** The outbox, once the application has used or configured it. Asking installs nothing. */
    public Optional<dev.rideout.outbox.Outbox> outbox() {
        return tables.outboxIfOpen();
    }

    /** The relay, while one is running. */
    public Optional<Relay> relay() {
        return Optional.ofNullable(relay);
    }

    @Override
    public void start() {
        if (running) {
            return;
        }
        if (tables.isOutboxConfigured()) {
            tables.outbox();
        }
        if (tables.isInboxConfigured()) {
            tables.openInbox();
        }
        try {
            relay = plan.start();
        } catch (SQLException e) {
            throw new IllegalStateException("The relay can't start: " + e.getMessage(), e);
        }
        running = true;
    }

    @Override
    public void stop() {
        relay().ifPresent(Relay::close);
        relay = null;
        running = false;
    }

    @Override
    public boolean isRunning() {
        return running;
    }

    @Override
    public int getPhase() {
        return PHASE;
    }
}
