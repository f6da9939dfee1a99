package dev.rideout.cdc;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.outbox.Source;
import java.util.List;
import java.util.function.LongFunction;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class OutstandingTest implements Source.Watcher {
    private final Outstanding outstanding = new Outstanding(this);
    private boolean resting;
    private int looks;

    @Test
    void aNewStreamRestsOnlyAfterOneLastLook() {
        outstanding.apply(List.of(new Change.Beat("b")));
        assertThat(resting).isFalse();

        settle();

        assertThat(resting).isTrue();
        assertThat(looks).isEqualTo(1);
    }

    @Test
    void aRowIsOutstandingUntilItselfIsTakenOrTheTableIsEmptied() {
        settle();
        outstanding.apply(List.of(new Change.Added(5), new Change.Added(6), new Change.Taken(6), new Change.Taken(1)));
        assertThat(resting).isFalse();

        outstanding.apply(List.of(new Change.Taken(5)));
        assertThat(resting).isTrue();

        outstanding.apply(List.of(new Change.Added(7), new Change.Emptied()));
        assertThat(resting).isTrue();
    }

    @Test
    void rowsThatThereIsNoRoomForKeepTheRelayPollingUntilALaterDoubtIsSettled() {
        long earlier = outstanding.doubt().orElseThrow();
        outstanding.apply(rows(Outstanding.MOST_ROWS + 1, Change.Added::new));
        outstanding.apply(rows(Outstanding.MOST_ROWS, Change.Taken::new));

        outstanding.settle(earlier);
        assertThat(resting).isFalse();

        settle();
        assertThat(resting).isTrue();
    }

    @Test
    void aStreamThatWasGivenUpNeverStopsThePolling() {
        settle();
        outstanding.end();

        outstanding.apply(List.of(new Change.Beat("b")));
        outstanding.settle(1);

        assertThat(resting).isFalse();
    }

    private void settle() {
        outstanding.settle(outstanding.doubt().orElseThrow());
    }

    private static List<Change> rows(int count, LongFunction<Change> change) {
        return LongStream.range(0, count).mapToObj(change).toList();
    }

    @Override
    public void look() {
        looks++;
    }

    @Override
    public void rest(boolean mayRest) {
        resting = mayRest;
    }

    @Override
    public void routed(long position) {}

    @Override
    public void beat(String token) {}

    @Override
    public void lost(String reason) {}

    @Override
    public void restored(String message) {}
}
