package dev.rideout.outbox.job;

import dev.rideout.Policy;
import dev.rideout.outbox.Handler;
import dev.rideout.outbox.Worker;
import org.jspecify.annotations.Nullable;

/** What a {@link Worker} says about its jobs. The policy is as the user gave it. */
public record JobType(
        String name,
        Handler handler,
        Worker.Condition skip,
        Policy policy,
        @Nullable Schedule schedule) {}
