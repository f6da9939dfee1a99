package dev.rideout;

import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rideout.Bench.Mode;
import dev.rideout.Event.GaveUp.Reason;
import dev.rideout.spi.RetryMark;
import java.io.IOException;
import java.net.ConnectException;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** When a call or a circuit gives up, and who hears of it. */
class GivingUpTest {
    private final Bench bench = new Bench();

    @Test
    void theFailureThatOpensTheCircuitEndsItsCallWithoutAWait() {
        Dependency remote = bench.dependency("open-after-failures=1");
        assertThatThrownBy(() -> remote.call(bench.failing(ConnectException::new)))
                .isInstanceOf(ConnectException.class);
        assertThat(bench.clock.elapsed()).isZero();
    }

    @Test
    void aCallThatRunsOutOfTimeInLineIsReported() {
        Dependency remote = bench.dependency("max-concurrent=1");
        var unused = remote.callAsync(CompletableFuture<String>::new);
        assertThatThrownBy(() -> remote.call(() -> "ok")).isInstanceOf(DeadlineExceededException.class);
        assertThat(bench.events(Event.GaveUp.class))
                .filteredOn(report -> report.attempts() == 0)
                .extracting(Event.GaveUp::reason)
                .containsExactly(Reason.DEADLINE);
    }

    @Test
    void givingUpAfterRetriesMarksTheInboundRequest() {
        RetryMark mark = new RetryMark();
        try (RetryMark.Binding bound = RetryMark.bind(mark)) {
            assertThatThrownBy(() -> bench.dependency().call(bench.failing(ConnectException::new)))
                    .isInstanceOf(ConnectException.class);
        }
        assertThat(mark.isSet()).isTrue();
    }

    @ParameterizedTest
    @EnumSource
    void successesJustBeforeTheFirstFailureCountInTheRate(Mode mode) throws Exception {
        Dependency remote = bench.dependency("open-after-failures=100");
        bench.clock.advance(ofMinutes(1));
        for (int call = 0; call < 30; call++) {
            bench.call(mode, remote, () -> "ok");
        }
        for (int call = 0; call < 30; call++) {
            assertThat(remote.state()).isEqualTo(CircuitState.CLOSED);
            assertThatThrownBy(() -> bench.call(mode, remote, bench.failing(IOException::new)))
                    .isInstanceOf(IOException.class);
        }
        assertThat(remote.state()).isEqualTo(CircuitState.OPEN);
    }
}
