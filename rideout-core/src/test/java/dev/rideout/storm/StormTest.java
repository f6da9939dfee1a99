package dev.rideout.storm;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.storm.Herd.Kind;
import dev.rideout.storm.Service.Model;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The two cases of docs/storm.md, with the default policy. */
class StormTest {
    private static final int STALL_BEGINS = 5;
    private static final int STALL_ENDS = 15;
    private static final int END = 60;

    private static Herd stalled(Kind kind, long seed) {
        Herd herd = new Herd(kind, Model.WARM, seed, END);
        herd.clock.schedule(ofSeconds(STALL_BEGINS), () -> herd.service.stall(ofSeconds(STALL_ENDS - STALL_BEGINS)));
        return herd.run();
    }

    @Test
    void naiveRetriesKeepAStalledServiceDownForGood() {
        Herd herd = stalled(Kind.NAIVE, 1);
        assertThat(herd.goodput(0, STALL_BEGINS - 1)).isOne();
        assertThat(herd.goodput(STALL_ENDS, END)).isZero();
        assertThat(herd.amplification(0, END)).isGreaterThan(2.5);
        assertThat(herd.service.queued())
                .as("more than a minute's work, and growing")
                .isGreaterThan(60 * Service.WARM_CAPACITY);
    }

    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3, 4, 5})
    void goodputIsBackWithinFifteenSecondsOfAStallAndStays(long seed) {
        Herd herd = stalled(Kind.RIDEOUT, seed);
        assertThat(herd.goodput(STALL_BEGINS + 1, STALL_ENDS - 2)).isZero();
        assertThat(herd.steadyFrom() - STALL_ENDS).isLessThanOrEqualTo(15);
        assertThat(herd.amplification(0, END)).isLessThanOrEqualTo(1.2);
        assertThat(herd.amplification(STALL_BEGINS, STALL_ENDS))
                .as("in the stall alone")
                .isLessThanOrEqualTo(1.2);
    }

    @ParameterizedTest
    @EnumSource(names = {"NO_RETRY", "NAIVE"})
    void clientsWithNoRampCrashAColdServiceAgainAndAgain(Kind kind) {
        Herd herd = new Herd(kind, Model.COLD, 1, 30).run();
        assertThat(herd.service.crashes).isGreaterThan(5);
        assertThat(herd.goodput(0, 30)).isLessThan(0.05);
    }

    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3, 4, 5})
    void theRampBringsAColdServiceUpWithNoSecondCrash(long seed) {
        comesUpAfterOneCrash(Model.COLD, seed);
    }

    @ParameterizedTest
    @CsvSource({"30, 1500, 200, 1", "30, 1500, 200, 10", "30, 3000, 200, 3", "100, 3000, 200, 3", "30, 1500, 100, 3"})
    void thatHoldsForOtherColdServices(int firstCapacity, int warmAfter, int flood, int restartSeconds) {
        comesUpAfterOneCrash(new Model(firstCapacity, warmAfter, flood, ofSeconds(restartSeconds)), 1);
    }

    private static void comesUpAfterOneCrash(Model model, long seed) {
        Herd herd = new Herd(Kind.RIDEOUT, model, seed, END).run();
        assertThat(herd.service.crashes).isOne();
        assertThat(herd.steadyFrom()).isLessThanOrEqualTo(35);
        assertThat(herd.amplification(0, END)).isLessThanOrEqualTo(1.2);
    }
}
