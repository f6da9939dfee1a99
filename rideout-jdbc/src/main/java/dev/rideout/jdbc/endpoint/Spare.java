package dev.rideout.jdbc.endpoint;

import dev.rideout.Clock;
import java.time.Duration;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Holds the prober's connection for a moment, so that the first caller after an outage needn't log in again. */
final class Spare {
    private static final Duration KEPT = Duration.ofMillis(250);

    private record Offer(Link link, Properties login) {}

    private final Clock clock;
    private final AtomicReference<@Nullable Offer> held = new AtomicReference<>();

    Spare(Clock clock) {
        this.clock = clock;
    }

    /** Takes the link over, and closes it if nobody comes for it. */
    void offer(Link link, Properties login) {
        Offer offer = new Offer(link, login);
        Offer older = held.getAndSet(offer);
        if (older != null) {
            older.link().close();
        }
        clock.schedule(KEPT, () -> {
            if (held.compareAndSet(offer, null)) {
                // Closing may wait for the server, which a timer must not.
                clock.execute(link::close);
            }
        });
    }

    @Nullable
    Link take(Properties login) {
        Offer offer = held.get();
        return offer != null && offer.login().equals(login) && held.compareAndSet(offer, null) ? offer.link() : null;
    }
}
