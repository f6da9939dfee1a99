package dev.rideout.outbox.engine;

import java.time.Duration;

/** One process's view of a claim that runs out unless it is renewed. */
public final class Lease {
    private static final int RENEWALS = 4;
    private static final long LEAST_STALL = Duration.ofMillis(250).toNanos();

    private final long length;
    private long endsAt;
    private long renewalDue = History.NEVER;
    private long takeOverFrom;

    public Lease(Duration length) {
        this.length = length.toNanos();
    }

    public Duration length() {
        return Duration.ofNanos(length);
    }

    /** The claim was taken or renewed. It counts from when that began, since the reply may have been slow. */
    public void renewed(long began) {
        endsAt = began + length;
        renewalDue = began + length / RENEWALS;
    }

    /** The claim is wanted, or in doubt. */
    public void renewAtOnce() {
        renewalDue = 0;
    }

    public void released() {
        endsAt = 0;
        renewalDue = History.NEVER;
    }

    /** Whether the claim is held or wanted. */
    public boolean isWanted() {
        return renewalDue != History.NEVER;
    }

    /** {@link History#NEVER} unless it is wanted. */
    public long renewalDue() {
        return renewalDue;
    }

    /** Whether work may start. Afterwards another process may have taken over. */
    public boolean isHeld(long now) {
        return now < endsAt;
    }

    /** Notes a call to the database. If that failed or stalled, the others may not have been able to renew either. */
    public void called(long began, boolean answered, long now) {
        if (!answered || now - began > Math.max(LEAST_STALL, length / RENEWALS)) {
            takeOverFrom = now + length;
            renewalDue = isWanted() ? 0 : renewalDue;
        }
    }

    /** Whether others' claims that have run out may be taken over, because they have had a whole lease in which to renew. */
    public boolean mayTakeOver(long now) {
        return now >= takeOverFrom;
    }
}
