package dev.rideout.outbox.job;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Instant;
import java.time.ZoneId;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Paris skips 02:00 to 03:00 on 29 March 2026, and has that hour twice on 25 October. Both happen at 01:00 UTC. */
class ScheduleTest {
    private static final ZoneId PARIS = ZoneId.of("Europe/Paris");

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            30 2 * * *        | 03-28T00:00 | 03-28T01:30 03-29T01:00 03-30T00:30
            0,30 2 * * *      | 03-29T00:00 | 03-29T01:00 03-30T00:00 03-30T00:30
            30 2 * * *        | 10-24T12:00 | 10-25T00:30 10-26T01:30 10-27T01:30
            30 2 * * *        | 10-25T01:10 | 10-26T01:30 10-27T01:30 10-28T01:30
            */30 * * * *      | 10-25T00:10 | 10-25T00:30 10-25T01:00 10-25T01:30
            15 * * * *        | 03-29T00:00 | 03-29T00:15 03-29T01:15 03-29T02:15
            0 9 * * MON-FRI   | 01-02T07:59 | 01-02T08:00 01-05T08:00 01-06T08:00
            0 0 9 * * 7       | 01-02T00:00 | 01-04T08:00 01-11T08:00 01-18T08:00
            0 0 12 L * *      | 01-31T11:00 | 02-28T11:00 03-31T10:00 04-30T10:00
            0 12 13 * FRI     | 01-03T00:00 | 01-09T11:00 01-13T11:00 01-16T11:00
            0 0 12 13 * FRI   | 01-03T00:00 | 02-13T11:00 03-13T11:00 11-13T11:00
            0 0 12 ? * MON#1  | 01-01T00:00 | 01-05T11:00 02-02T11:00 03-02T11:00
            @daily            | 01-01T00:00 | 01-01T23:00 01-02T23:00 01-03T23:00
            """)
    void ticksFollowTheExpressionThroughChangesOfTheClocks(String expression, String after, String ticks) {
        Schedule schedule = new Schedule(expression, PARIS);

        assertThat(Stream.iterate(utc(after).plusMillis(7), schedule::nextAfter)
                        .skip(1)
                        .limit(3))
                .containsExactlyElementsOf(
                        Stream.of(ticks.split(" ")).map(ScheduleTest::utc).toList());
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "daily", "* * * *", "61 * * * *", "0 0 30 2 *", "0 0 0 1 1 * 2020"})
    void anExpressionWithoutTicksIsRefused(String expression) {
        assertThatThrownBy(() -> new Schedule(expression, PARIS))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("is no schedule");
    }

    private static Instant utc(String time) {
        return Instant.parse("2026-" + time + ":00Z");
    }
}
