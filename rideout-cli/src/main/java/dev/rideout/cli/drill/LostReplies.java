package dev.rideout.cli.drill;

import dev.rideout.testkit.Fault;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.RequestMatcher;

/** The server commits, and the client gets a reset in place of the reply. */
final class LostReplies extends CommitStrikes {
    LostReplies() {
        super(TIMES);
    }

    @Override
    public String description() {
        return TIMES + " commits succeed, and their replies are lost";
    }

    @Override
    Fault arm(FaultProxy proxy, RequestMatcher commits, int times) {
        return proxy.dropReply(commits, times);
    }
}
