package dev.rideout.spi;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;

class TallyTest {
    /** The clock may start anywhere, and overflow. Each step waits so many quarters of a second, and then counts one. */
    @Property(seed = "17", tries = 200)
    void itCountsWhatFellInThisSecondAndTheNineBefore(
            @ForAll long origin, @ForAll @Size(max = 60) List<@IntRange(max = 50) Integer> waits) {
        Tally tally = new Tally(origin);
        List<Long> seconds = new ArrayList<>();
        long elapsed = 0;
        for (int wait : waits) {
            elapsed += TimeUnit.MILLISECONDS.toNanos(250L * wait);
            long second = TimeUnit.NANOSECONDS.toSeconds(elapsed);

            assertThat(tally.recent(origin + elapsed))
                    .isEqualTo(
                            seconds.stream().filter(then -> second - then < 10).count());

            tally.add();
            seconds.add(second);
        }
        assertThat(tally.total()).isEqualTo(waits.size());
    }
}
