package dev.rideout.outbox.store;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class StretchTest {
    @Test
    void everyKeyIsInOnePlaceAndNoWalkIsLongForItsKeys() {
        Random random = new Random(1);
        int stretches = 0;
        for (int round = 0; round < 300; round++) {
            long[] keys = random.longs(random.nextInt(1000), -500, 1 + random.nextInt(10_000))
                    .distinct()
                    .map(key -> key % 3 == 0 ? key + (1L << 54) : key)
                    .toArray();

            Stretch.Split split = Stretch.split(keys);

            LongStream.Builder found = LongStream.builder();
            Arrays.stream(split.scattered()).forEach(found);
            for (Stretch stretch : split.stretches()) {
                stretches++;
                stretch.members().stream().forEach(bit -> found.add(stretch.first() + bit));
                assertThat(stretch.last() - stretch.first())
                        .isEqualTo(stretch.members().length() - 1)
                        .isLessThan(
                                (long) Stretch.LONGEST_STEP * stretch.members().cardinality());
            }
            assertThat(found.build().sorted().toArray())
                    .isEqualTo(Arrays.stream(keys).sorted().toArray());
        }
        assertThat(stretches).isGreaterThan(50);
    }
}
