package dev.rideout.outbox.engine;

import dev.rideout.outbox.Outcome;
import java.time.Duration;

/** What becomes of a message after an attempt. */
public sealed interface Decision {
    /** It was delivered. */
    record Done() implements Decision {}

    /** It has used an attempt, which is worth storing, and gets another after a wait. */
    record Retry(Duration after, History history, Outcome.Failed failure) implements Decision {}

    /** It has used no attempt, and makes the same one again after a wait. */
    record Pause(Duration after, History history) implements Decision {}

    /** It becomes a dead letter. */
    record Park(int attempts, Outcome.Failed failure) implements Decision {}
}
