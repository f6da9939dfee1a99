package dev.rideout.spi;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;

class PlacesTest {
    /** A negative step returns a place, and any other asks for one. Its size is the thread's number. */
    @Property(seed = "3", tries = 200)
    void placesAreCountedExactlyWhicheverThreadsTakeAndReturnThem(
            @ForAll @IntRange(min = 1, max = 5) int limit,
            @ForAll @Size(max = 60) List<@IntRange(min = -20, max = 40) Integer> steps) {
        Places places = new Places(limit);
        int taken = 0;
        for (int step : steps) {
            if (step >= 0) {
                assertThat(places.take(step)).isEqualTo(taken < limit);
                taken = Math.min(limit, taken + 1);
            } else if (taken > 0) {
                places.giveBack(-step);
                taken--;
            }
        }
    }
}
