package dev.rideout.cli.storm;

import dev.rideout.Policy;
import dev.rideout.http.RideoutHttp;
import io.github.resilience4j.circuitbreaker.CircuitBreaker;
import io.github.resilience4j.retry.Retry;
import java.io.IOException;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Supplier;

/** A way to make a call. */
enum Contender {
    NO_RETRY("no retry"),
    RESILIENCE4J("Resilience4j"),
    RIDEOUT("Rideout");

    final String title;

    Contender(String title) {
        this.title = title;
    }

    String key() {
        return name().toLowerCase(Locale.ROOT);
    }

    /** One client, with a circuit and retries of its own. Its calls fail unless the service did the work. */
    Supplier<CompletionStage<Integer>> client(
            HttpClient http, HttpRequest request, Policy policy, ScheduledExecutorService timer) {
        return switch (this) {
            case NO_RETRY -> () -> send(http, request);
            case RESILIENCE4J ->
                Retry.decorateCompletionStage(
                        Retry.ofDefaults("storm"),
                        timer,
                        CircuitBreaker.decorateCompletionStage(
                                CircuitBreaker.ofDefaults("storm"), () -> send(http, request)));
            case RIDEOUT -> {
                HttpClient wrapped = RideoutHttp.wrap(http, policy);
                yield () -> send(wrapped, request);
            }
        };
    }

    private static CompletionStage<Integer> send(HttpClient http, HttpRequest request) {
        CompletableFuture<HttpResponse<Void>> response = http.sendAsync(request, BodyHandlers.discarding());
        CompletableFuture<Integer> status = response.thenApply(HttpResponse::statusCode)
                .thenCompose(code -> code == 204
                        ? CompletableFuture.completedFuture(code)
                        : CompletableFuture.failedFuture(new IOException("HTTP " + code)));
        var unused = status.whenComplete((code, failure) -> {
            if (status.isCancelled()) {
                response.cancel(true);
            }
        });
        return status;
    }
}
