package dev.rideout.jdbc.replay;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class DigestTest {
    private static Digest of(long[] values) {
        Digest digest = new Digest();
        for (long value : values) {
            digest.add(value);
        }
        return digest;
    }

    @Test
    void oneFlippedBitOrOneSwapIsNoticedAnywhereInALongSequence() {
        long[] values = LongStream.range(0, 1600).toArray();
        Digest original = of(values);
        assertThat(of(values).matches(original)).isTrue();

        for (int i = 0; i < values.length; i++) {
            long[] flipped = values.clone();
            flipped[i] ^= 1L << (i % Long.SIZE);
            long[] swapped = values.clone();
            int other = (i + 512) % values.length;
            swapped[i] = values[other];
            swapped[other] = values[i];

            assertThat(of(flipped).matches(original)).as("a bit of %d", i).isFalse();
            assertThat(of(swapped).matches(original)).as("a swap of %d", i).isFalse();
        }
    }

    @Test
    void valuesThatShareTheirBytesAreToldApart() {
        List<Consumer<Digest>> values = List.of(
                digest -> digest.add((String) null),
                digest -> digest.add(""),
                digest -> digest.add("\0"),
                digest -> digest.add("?"),
                digest -> digest.add("ж"),
                digest -> digest.add("з"),
                digest -> digest.add(String.valueOf((char) 0xd800)),
                digest -> digest.add("жbcdefghi"),
                digest -> digest.add("зbcdefghi"),
                digest -> digest.add("😀"),
                digest -> digest.add("😁"),
                digest -> digest.add('x', new byte[] {'?'}),
                digest -> digest.add(false),
                digest -> digest.add(0),
                digest -> digest.add(0L),
                digest -> digest.add(1L << 56),
                digest -> digest.add(Long.MIN_VALUE),
                digest -> digest.add(0.0),
                digest -> digest.add(-0.0));

        for (int i = 0; i < values.size(); i++) {
            for (int j = 0; j < values.size(); j++) {
                Digest first = new Digest();
                Digest second = new Digest();
                values.get(i).accept(first);
                values.get(j).accept(second);
                assertThat(first.matches(second)).as("%d and %d", i, j).isEqualTo(i == j);
            }
        }
    }
}
