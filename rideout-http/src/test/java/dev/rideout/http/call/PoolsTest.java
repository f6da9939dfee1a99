package dev.rideout.http.call;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.http.balance.Origin;
import dev.rideout.testkit.clock.VirtualClock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class PoolsTest {
    private static final Origin ORIGIN = new Origin("http", "a", 80);

    private final VirtualClock clock = new VirtualClock();
    private final List<Object> made = new ArrayList<>();
    private final List<Object> retired = new ArrayList<>();
    private boolean poolsEnd = true;
    private final Pools<Object> pools =
            new Pools<>(new Object(), this::make, retired::add, pool -> poolsEnd && retired.contains(pool), clock);

    private Object make() {
        made.add(new Object());
        return made.get(made.size() - 1);
    }

    @Test
    void allTheFailuresOfOnePoolCauseOneMoveOfOneOrigin() {
        var leases = Stream.generate(() -> pools.lease(ORIGIN)).limit(100).toList();
        leases.forEach(lease -> lease.end(true));
        assertThat(made).containsExactly(pools.lease(ORIGIN).pool());
        assertThat(pools.lease(new Origin("http", "b", 80)).pool())
                .isSameAs(leases.get(0).pool());
    }

    @Test
    void aPoolRetiresOnlyAfterItsLastLease() {
        pools.lease(ORIGIN).end(true);
        var slow = pools.lease(ORIGIN);
        pools.lease(ORIGIN).end(true);
        assertThat(retired).isEmpty();
        slow.end(false);
        assertThat(retired).containsExactly(slow.pool());
    }

    @Test
    void aStormMakesOnePoolASecondAndKeepsFewInUse() {
        for (int i = 0; i < 3000; i++) {
            pools.lease(new Origin("http", "a", i < 40 ? i / 2 : 1 + i / 100)).end(true);
            clock.advance(Duration.ofMillis(10));
            assertThat(made.size() - retired.size()).isLessThanOrEqualTo(Pools.MOST_IN_USE);
        }
        assertThat(made).hasSizeBetween(30, 30 + Pools.BURST);
    }

    @Test
    void poolsThatNeverEndAreBounded() {
        poolsEnd = false;
        for (int i = 0; i < 200; i++) {
            pools.lease(ORIGIN).end(true);
            clock.advance(Duration.ofSeconds(1));
        }
        assertThat(made).hasSize(Pools.MOST_ALIVE);
    }
}
