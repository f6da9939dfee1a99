package dev.rideout.cli.drill;

import dev.rideout.testkit.FaultProxy;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A firewall forgets every established flow. The server stays in reach, so time to resume counts from the fault. */
final class BlackHole extends Outage {
    /** Long enough for replies from before the fault to be counted, and shorter than any detection. */
    private static final Duration SETTLING = Duration.ofMillis(300);

    private @Nullable Moment began;

    BlackHole() {
        super(SETTLING);
    }

    @Override
    public String description() {
        return "every connection goes silent for good, and new ones work";
    }

    @Override
    Predicate<Lane> begin(List<Lane> lanes) {
        began = Moment.now(lanes);
        return cutOff(lanes, FaultProxy::silenceExisting);
    }

    @Override
    Moment end(List<Lane> lanes, Director director) {
        director.expectHangs();
        return Objects.requireNonNull(began);
    }
}
