package dev.rideout;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.io.IOException;
import java.net.ConnectException;
import java.net.SocketException;
import java.sql.SQLException;
import org.junit.jupiter.api.Test;

class FallbackTest {
    private final Bench bench = new Bench();
    private final Dependency remote = bench.builder("remote", "open-after-failures=3")
            .onResult(String.class, result -> result.equals("busy") ? Failure.maybeApplied() : null)
            .build();
    private final WithFallback<String> guarded =
            remote.withFallback(failure -> failure.getClass().getSimpleName());

    @Test
    void itAnswersWhenRetriesAreUsedUpAndWhenTheCircuitIsOpen() throws Exception {
        assertThat(guarded.callIdempotent(bench.failing(IOException::new))).isEqualTo("IOException");
        assertThat(guarded.call(() -> "ok")).isEqualTo("CircuitOpenException");
        assertThat(guarded.callAsync(() -> completedFuture("ok"))).isCompletedWithValue("CircuitOpenException");
    }

    @Test
    void itAnswersForAFailedResult() throws Exception {
        assertThat(bench.get(guarded.callIdempotentAsync(() -> completedFuture("busy"))))
                .isEqualTo("FailedResultException");
    }

    @Test
    void itAnswersForAWriteOnlyIfThatWasNeverApplied() throws Exception {
        assertThatThrownBy(() -> guarded.call(bench.failing(SocketException::new)))
                .isInstanceOf(SocketException.class);
        assertThat(guarded.call(bench.failing(ConnectException::new))).isEqualTo("ConnectException");
    }

    @Test
    void itHidesNoBugUnknownCommitOrInterrupt() {
        assertThatThrownBy(() -> guarded.callIdempotent(bench.failing(IllegalStateException::new)))
                .isInstanceOf(IllegalStateException.class);
        assertThatThrownBy(() -> guarded.callIdempotent(bench.failing(() -> new SQLException("", "08007"))))
                .isInstanceOf(SQLException.class);
        Thread.currentThread().interrupt();
        Throwable thrown = catchThrowable(() -> guarded.callIdempotent(bench.failing(IOException::new)));
        assertThat(Thread.interrupted()).isTrue();
        assertThat(thrown).isInstanceOf(IOException.class);
    }

    @Test
    void itsOwnFailureReachesTheCaller() {
        WithFallback<String> broken = remote.withFallback(failure -> {
            throw new ArithmeticException();
        });
        assertThatThrownBy(() -> bench.get(broken.callIdempotentAsync(() -> failedFuture(new IOException()))))
                .isInstanceOf(ArithmeticException.class);
    }
}
