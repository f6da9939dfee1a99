package dev.rideout.cli.drill;

import io.github.resilience4j.core.IntervalFunction;
import io.github.resilience4j.retry.Retry;
import io.github.resilience4j.retry.RetryConfig;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.function.UnaryOperator;

/** The three ways to run the same application, in the order of the report's columns. */
enum Contender {
    PLAIN("plain driver"),
    BLIND_RETRY("blind retry"),
    RIDEOUT("Rideout");

    private final String title;

    Contender(String title) {
        this.title = title;
    }

    String title() {
        return title;
    }

    /** Its name in JSON and in its tables' names. */
    String key() {
        return name().toLowerCase(Locale.ROOT);
    }

    /** What the application wraps around each operation. Rideout needs nothing but its URL. */
    UnaryOperator<Callable<Boolean>> wrapper() {
        if (this != BLIND_RETRY) {
            return UnaryOperator.identity();
        }
        // More patient than Resilience4j's three attempts, so that it loses nothing by giving up early.
        Retry retry = Retry.of(
                key(),
                RetryConfig.custom()
                        .maxAttempts(10)
                        .intervalFunction(IntervalFunction.ofExponentialRandomBackoff(
                                Duration.ofMillis(50), 2, 0.5, Duration.ofSeconds(1)))
                        .retryExceptions(SQLException.class)
                        .build());
        return operation -> Retry.decorateCallable(retry, operation);
    }
}
