package dev.rideout.cli.drill;

import dev.rideout.spi.Settings;
import dev.rideout.testkit.Fault;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.RequestMatcher;
import java.time.Duration;

/** The client gets a reset while its commit is still on the way, so a look at the data would not find it yet. */
final class LateCommits extends CommitStrikes {
    /** Each commit that is held back keeps a server connection, and all at once would exhaust the server. */
    static final int AT_ONCE = 10;

    private static final Duration DELAY = Duration.ofMillis(1500);

    LateCommits() {
        super(AT_ONCE);
    }

    @Override
    public String description() {
        return TIMES + " commits reach the server " + Settings.text(DELAY) + " after the client was reset";
    }

    @Override
    Fault arm(FaultProxy proxy, RequestMatcher commits, int times) {
        return proxy.deliverLate(commits, DELAY, times);
    }
}
