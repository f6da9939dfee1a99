package dev.rideout.spi;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rideout.DeadlineExceededException;
import dev.rideout.ShedException;
import dev.rideout.testkit.clock.VirtualClock;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class BulkheadTest {
    private final VirtualClock clock = new VirtualClock();
    private final Bulkhead bulkhead = new Bulkhead("remote", 1, 1, clock);

    private Deadline soon() {
        return Deadline.after(clock, ofSeconds(5));
    }

    @Test
    void aCallerWaitsForAPlaceUntilItsDeadline() throws Exception {
        bulkhead.enter(soon());
        assertThatThrownBy(() -> bulkhead.enter(soon())).isInstanceOf(DeadlineExceededException.class);
        clock.schedule(ofSeconds(1), bulkhead::leave);
        bulkhead.enter(soon());
        assertThat(clock.elapsed()).isEqualTo(ofSeconds(6));
        assertThat(bulkhead.tryEnter()).isFalse();
    }

    @Test
    void pastBothLimitsACallerIsShedAtOnce() throws Exception {
        bulkhead.enter(soon());
        CompletableFuture<Bulkhead> waiter = bulkhead.admit(soon());
        assertThatThrownBy(() -> bulkhead.enter(soon())).isInstanceOf(ShedException.class);
        assertThat(clock.elapsed()).isZero();
        waiter.cancel(false);
        bulkhead.leave();
        assertThat(bulkhead.tryEnter()).isTrue();
    }

    @Test
    void limitsThatAdmitNobodyAreRefused() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> new Bulkhead("remote", 0, 0, clock))
                .withMessageContaining("max-concurrent");
    }
}
