package dev.rideout;

import static java.time.Duration.ofMillis;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rideout.testkit.clock.VirtualClock;
import java.io.IOException;
import java.net.ConnectException;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

/** Runs the examples of docs/core.md and docs/policy.md. */
class DocsTest {
    private record Reply(int status, Duration retryAfter) {}

    /** Most of its operations fail at the first attempt, and the price is never to be had. */
    private static final class Client {
        final List<String> calls = new ArrayList<>();

        private boolean first(String operation) {
            calls.add(operation);
            return Collections.frequency(calls, operation) == 1;
        }

        String fetch(String id) throws IOException {
            if (first("fetch")) {
                throw new SocketException();
            }
            return "receipt " + id;
        }

        String charge(String order) throws IOException {
            if (first("charge")) {
                throw new ConnectException();
            }
            return "charged " + order;
        }

        CompletableFuture<String> fetchAsync(String id) {
            return first("fetchAsync") ? failedFuture(new SocketException()) : completedFuture("receipt " + id);
        }

        Reply get(Duration timeout) {
            assertThat(timeout).isPositive();
            return new Reply(first("get") ? 429 : 200, ofMillis(1));
        }

        String price() throws IOException {
            calls.add("price");
            throw new SocketException();
        }

        void ping() {
            calls.add("ping");
        }
    }

    private final Client client = new Client();

    @Test
    void calls() throws Exception {
        // docs:begin core-calls
        Dependency payments = Dependency.of("payments", Policy.defaults());

        String receipt = payments.callIdempotent(() -> client.fetch("42"));
        String charge = payments.call(() -> client.charge("order-7"));
        CompletableFuture<String> later = payments.callIdempotentAsync(() -> client.fetchAsync("43"));
        // docs:end
        assertThat(List.of(receipt, charge, later.get()))
                .containsExactly("receipt 42", "charged order-7", "receipt 43");
    }

    @Test
    void rules() {
        // docs:begin core-rules
        Dependency search = Dependency.builder("search", Policy.defaults())
                .onException(UnknownHostException.class, e -> Failure.permanent())
                .onResult(Reply.class, r -> r.status() == 429 ? Failure.overloaded(r.retryAfter()) : null)
                .build();

        Reply reply =
                search.callIdempotent(() -> client.get(Dependency.timeLeft().orElseThrow()));
        // docs:end
        assertThat(reply.status()).isEqualTo(200);
    }

    @Test
    void fallback() throws Exception {
        Dependency prices = Dependency.of("prices", Policy.defaults());
        // docs:begin core-fallback
        String price = prices.withFallback(failure -> "ask at the till").callIdempotent(client::price);
        // docs:end
        assertThat(price).isEqualTo("ask at the till");
    }

    @Test
    void probeAndAlerts() throws Exception {
        List<String> pager = new CopyOnWriteArrayList<>();
        // docs:begin core-probe
        Policy patient = Policy.builder().openAfter(Duration.ofSeconds(20)).build();
        Dependency payments = Dependency.builder("payments", patient)
                .probe(client::ping)
                .listener(event -> {
                    if (event instanceof Event.Alert alert) {
                        pager.add(alert.dependency() + ": " + alert.message());
                    }
                })
                .build();
        // docs:end
        payments.call(() -> client.charge("order-7"));
        assertThat(client.calls).containsExactly("charge", "ping", "charge");
        assertThat(pager).isEmpty();
    }

    @Test
    void virtualClock() {
        // docs:begin core-clock
        VirtualClock clock = new VirtualClock();
        Policy slow = Policy.of(Map.of("backoff", "10s", "jitter", "none"));
        Dependency prices = Dependency.builder("prices", slow).clock(clock).build();

        assertThatThrownBy(() -> prices.callIdempotent(client::price)).isInstanceOf(IOException.class);
        assertThat(clock.elapsed()).isEqualTo(Duration.ofSeconds(20));
        // docs:end
    }

    @Test
    void policies() {
        // docs:begin policy
        Policy typed =
                Policy.builder().maxAttempts(5).deadline(Duration.ofSeconds(10)).build();
        Policy text = Policy.of(Map.of("max-attempts", "5", "deadline", "10s"));
        Policy bounded = text.with(Map.of("max-concurrent", "20"));
        // docs:end
        assertThat(typed).isEqualTo(text);
        assertThat(bounded.maxConcurrent()).hasValue(20);
    }
}
