package dev.rideout.jdbc.endpoint;

import dev.rideout.Clock;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Holds the prober's connection for a moment, so that the first caller after an outage needn't log in again. */
final class Spare {
    private static final Duration KEPT = Duration.ofMillis(250);

    private final Clock clock;
    private final AtomicReference<@Nullable Link> held = new AtomicReference<>();

    Spare(Clock clock) {
        this.clock = clock;
    }

    /** Takes the link over, and closes it if nobody comes for it. */
    void offer(Link link) {
        Link older = held.getAndSet(link);
        if (older != null) {
            older.close();
        }
        clock.schedule(KEPT, () -> {
            if (held.compareAndSet(link, null)) {
                // Closing may wait for the server, which a timer must not.
                clock.execute(link::close);
            }
        });
    }

    @Nullable
    Link take(Login login) {
        Link link = held.get();
        return link != null && link.target().login().equals(login) && held.compareAndSet(link, null) ? link : null;
    }
}
