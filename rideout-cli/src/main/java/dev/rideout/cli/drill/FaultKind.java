package dev.rideout.cli.drill;

import dev.rideout.cli.command.UsageException;
import dev.rideout.spi.Settings;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;

/** The values of {@code --fault}. */
enum FaultKind {
    RESTART,
    CRASH,
    RESET,
    LOST_REPLY,
    LATE_COMMIT,
    BLACK_HOLE,
    VANISH,
    FAILOVER;

    /** Those that are quick, and can be done on every database. */
    static final List<FaultKind> USUAL = List.of(RESTART, CRASH, RESET, LOST_REPLY, LATE_COMMIT);

    static FaultKind named(String name) {
        return Arrays.stream(values())
                .filter(kind -> kind.toString().equals(name))
                .findFirst()
                .orElseThrow(() -> new UsageException(
                        "Unknown fault '" + name + "': choose from " + Arrays.toString(values()) + "."));
    }

    Disruption on(Target target, Duration outage) {
        return switch (this) {
            case RESTART, CRASH ->
                target.server()
                        .<Disruption>map(server -> new ServerOutage(server, this == CRASH, outage))
                        .orElseGet(() -> new ProxyOutage(outage));
            case RESET -> new Resets();
            case LOST_REPLY -> new LostReplies();
            case LATE_COMMIT -> new LateCommits();
            case BLACK_HOLE -> new BlackHole();
            case VANISH -> new Vanishing(outage);
            case FAILOVER -> new Failover((PrivateTarget) target, outage);
        };
    }

    boolean isSilent() {
        return this == BLACK_HOLE || this == VANISH;
    }

    boolean aimsAtCommits() {
        return this == LOST_REPLY || this == LATE_COMMIT;
    }

    /** The most server connections that one contender holds: its pool, one for Rideout's own use, and dead ones. */
    int connectionsPerLane() {
        return Lane.POOL_SIZE + 1 + (this == LATE_COMMIT ? LateCommits.AT_ONCE : 0) + (isSilent() ? Lane.POOL_SIZE : 0);
    }

    @Override
    public String toString() {
        return Settings.word(this);
    }
}
