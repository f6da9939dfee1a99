package dev.rideout.http.call;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.http.balance.Origin;
import dev.rideout.testkit.clock.VirtualClock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class PoolsTest {
    private static final Origin ORIGIN = new Origin("http", "a", 80);
    private static final Duration MAX_AGE = Duration.ofMinutes(1);

    private final VirtualClock clock = new VirtualClock();
    private final List<Object> made = new ArrayList<>();
    private final List<Object> retired = new ArrayList<>();
    private final Object first = new Object();
    private boolean poolsEnd = true;
    private final Pools<Object> pools =
            new Pools<>(first, this::make, retired::add, pool -> poolsEnd && retired.contains(pool), MAX_AGE, clock);

    private Object make() {
        made.add(new Object());
        return made.get(made.size() - 1);
    }

    private Pools<Object>.Lease lease(Origin origin) {
        return pools.lease(origin, OptionalLong.empty());
    }

    @Test
    void allOriginsLeaveAPoolAtItsMaximumAgeAndItEndsAfterItsLastLease() {
        var slow = lease(ORIGIN);
        clock.advance(MAX_AGE);
        lease(ORIGIN).end(false);
        assertThat(made).isEmpty();

        clock.advance(Duration.ofMillis(1));
        assertThat(List.of(
                        lease(ORIGIN).pool(), lease(new Origin("http", "b", 80)).pool()))
                .containsOnly(made.get(0));
        assertThat(retired).isEmpty();
        slow.end(false);
        assertThat(retired).containsExactly(first);
    }

    @Test
    void aDayOfTrafficLeavesOnePool() {
        for (int second = 0; second < 86_400; second += 7) {
            lease(new Origin("http", "a", 1 + second % 5)).end(false);
            clock.advance(Duration.ofSeconds(7));
        }
        assertThat(made).hasSizeGreaterThan(1300);
        assertThat(retired).hasSameSizeAs(made).doesNotHaveDuplicates();
    }

    @Test
    void aTrialGetsAPoolThatIsNoOlderThanItself() {
        lease(new Origin("http", "b", 80)).end(true);
        clock.advance(Duration.ofSeconds(1));
        OptionalLong trial = OptionalLong.of(clock.nanoTime());

        assertThat(pools.lease(ORIGIN, trial).pool()).isSameAs(made.get(1));
        clock.advance(Duration.ofSeconds(1));
        assertThat(pools.lease(ORIGIN, trial).pool()).isSameAs(made.get(1));
    }

    @Test
    void allTheFailuresOfOnePoolCauseOneMoveOfOneOrigin() {
        var leases = Stream.generate(() -> lease(ORIGIN)).limit(100).toList();
        leases.forEach(lease -> lease.end(true));
        assertThat(made).containsExactly(lease(ORIGIN).pool());
        assertThat(lease(new Origin("http", "b", 80)).pool())
                .isSameAs(leases.get(0).pool());
    }

    @Test
    void aPoolRetiresOnlyAfterItsLastLease() {
        lease(ORIGIN).end(true);
        var slow = lease(ORIGIN);
        lease(ORIGIN).end(true);
        assertThat(retired).isEmpty();
        slow.end(false);
        assertThat(retired).containsExactly(slow.pool());
    }

    @Test
    void aStormMakesOnePoolASecondAndKeepsFewInUse() {
        for (int i = 0; i < 3000; i++) {
            lease(new Origin("http", "a", i < 40 ? i / 2 : 1 + i / 100)).end(true);
            clock.advance(Duration.ofMillis(10));
            assertThat(made.size() - retired.size()).isLessThanOrEqualTo(Pools.MOST_IN_USE);
        }
        assertThat(made).hasSizeBetween(30, 30 + Pools.BURST);
    }

    @Test
    void poolsThatNeverEndAreBounded() {
        poolsEnd = false;
        for (int i = 0; i < 200; i++) {
            lease(ORIGIN).end(true);
            clock.advance(Duration.ofSeconds(1));
        }
        assertThat(made).hasSize(Pools.MOST_ALIVE);
    }
}
