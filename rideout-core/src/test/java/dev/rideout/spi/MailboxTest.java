package dev.rideout.spi;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Clock;
import dev.rideout.Event;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class MailboxTest {
    @Test
    void aMomentWithoutThreadsFailsNobodyAndLosesNoEvent() {
        AtomicInteger starts = new AtomicInteger();
        List<Runnable> started = new ArrayList<>();
        Class<?>[] types = {Clock.class};
        Clock clock = (Clock) Proxy.newProxyInstance(Clock.class.getClassLoader(), types, (self, method, given) -> {
            assertThat(method.getName()).isEqualTo("execute");
            if (starts.incrementAndGet() == 1) {
                throw new OutOfMemoryError("unable to create native thread");
            }
            started.add((Runnable) given[0]);
            return (Clock.Task) () -> {};
        });
        List<Event> heard = new ArrayList<>();
        Mailbox mailbox = new Mailbox("shipping", heard::add, clock);
        Event lost = new Event.ConnectionLost("shipping", Instant.EPOCH, "java.lang.OutOfMemoryError");
        Event back = new Event.Reconnected("shipping", Instant.EPOCH, Duration.ZERO);

        mailbox.post(lost);
        mailbox.post(back);
        started.forEach(Runnable::run);

        assertThat(starts).hasValue(2);
        assertThat(heard).containsExactly(lost, back);
    }
}
