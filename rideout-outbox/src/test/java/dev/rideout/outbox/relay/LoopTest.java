package dev.rideout.outbox.relay;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.testkit.clock.VirtualClock;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.slf4j.event.EventRecordingLogger;
import org.slf4j.event.Level;
import org.slf4j.event.SubstituteLoggingEvent;
import org.slf4j.helpers.SubstituteLogger;

class LoopTest {
    @Test
    void anHourWithoutTheDatabaseCostsATryOrTwoASecondAndAFewLines() {
        VirtualClock clock = new VirtualClock();
        Queue<SubstituteLoggingEvent> log = new ArrayDeque<>();
        AtomicInteger tries = new AtomicInteger();
        AtomicInteger successes = new AtomicInteger();
        Loop.Step step = () -> {
            if (clock.elapsed().toHours() < 1 && tries.incrementAndGet() < 100_000) {
                throw new SQLException("password=secret", "58000");
            }
            return successes.incrementAndGet() < 3;
        };

        new Loop("clerk", step, clock, new EventRecordingLogger(new SubstituteLogger("", log, false), log)).run();

        assertThat(tries.get()).isBetween(3600, 7300);
        assertThat(log.stream().filter(line -> line.getLevel() != Level.DEBUG))
                .allMatch(line -> line.getThrowable() == null
                        && !line.getArguments().toString().contains("secret"))
                .extracting(SubstituteLoggingEvent::getLevel)
                .containsExactly(Level.WARN, Level.WARN, Level.WARN, Level.WARN, Level.WARN, Level.WARN, Level.INFO);
    }
}
