package dev.rideout.jdbc.endpoint;

import dev.rideout.Clock;
import dev.rideout.jdbc.dialect.Definition.Writing;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * What the catalog said last of the functions that queries call. It only chooses how to commit. Recovery asks the catalog
 * again, so an answer that is out of date can cost an error, and never a write.
 */
public final class KnownCalls {
    private static final int LIMIT = 2048;
    private static final Duration FRESH_FOR = Duration.ofMinutes(1);

    private record Answer(Writing writing, long nanos) {}

    private final Clock clock;
    private final Map<Set<String>, Answer> answers = new ConcurrentHashMap<>();

    KnownCalls(Clock clock) {
        this.clock = clock;
    }

    public Optional<Writing> get(Set<String> routines) {
        return Optional.ofNullable(answers.get(routines)).map(Answer::writing);
    }

    public boolean isStale(Set<String> routines) {
        Answer answer = answers.get(routines);
        return answer == null || clock.nanoTime() - answer.nanos() > FRESH_FOR.toNanos();
    }

    public void put(Set<String> routines, Writing writing) {
        if (answers.size() >= LIMIT) {
            answers.clear();
        }
        answers.put(Set.copyOf(routines), new Answer(writing, clock.nanoTime()));
    }
}
