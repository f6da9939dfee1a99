package dev.rideout.http.call;

import static dev.rideout.http.call.FakeTransport.scripted;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.rideout.CircuitOpenException;
import dev.rideout.Dependency;
import dev.rideout.Policy;
import dev.rideout.http.NotSentException;
import dev.rideout.http.RideoutHttp;
import dev.rideout.http.balance.Origin;
import dev.rideout.http.call.FakeTransport.Answer;
import dev.rideout.spi.RetryMark;
import dev.rideout.testkit.clock.VirtualClock;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ExecutionException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ExchangeTest {
    private static final Map<String, String> NEVER_OPENS = Map.of("open-after", "1h", "open-at-failure-rate", "none");

    private final VirtualClock clock = new VirtualClock(Instant.parse("2026-11-06T08:00:00Z"));
    private Upstreams upstreams = upstreams(Map.of());

    private Upstreams upstreams(Map<String, String> settings) {
        return (Upstreams) RideoutHttp.builder()
                .policy(Policy.of(Map.of("jitter", "none", "initial-delay", "50ms"))
                        .with(settings))
                .generateKeysFor(URI.create("http://keyed"))
                .clock(clock)
                .build();
    }

    private Answer send(FakeTransport request) throws IOException, InterruptedException {
        return new Exchange<>(upstreams, request).send();
    }

    @Test
    void noMixOfFailuresRepeatsAnUnsafeRequestOrLeaksAReply() throws Exception {
        upstreams = upstreams(Map.of("open-after", "1d", "open-at-failure-rate", "none", "retry-budget", "unlimited"));
        List<Object> transients = List.of(408, 429, 502, 503, 504, Fault.TIMED_OUT, Fault.LOST, Fault.LOST_TWICE);
        List<Object> timeouts = List.of(504, Fault.TIMED_OUT);
        List<Object> unapplied = List.of(Fault.UNREACHABLE, Fault.REFUSED);
        List<Object> finals = List.of(200, 400, 422, 500, 501, Fault.PERMANENT, Fault.UNTRUSTED);
        List<String> methods = List.of("GET", "HEAD", "OPTIONS", "PUT", "DELETE", "POST", "PATCH", "LOCK");
        Random random = new Random(4);
        for (int run = 0; run < 3000; run++) {
            List<Object> steps = new ArrayList<>();
            List<Boolean> redirected = new ArrayList<>();
            int method = random.nextInt(methods.size());
            FakeTransport request = new FakeTransport(methods.get(method), attempt -> {
                List<Object> kind = List.of(transients, unapplied, finals).get(random.nextInt(3));
                steps.add(kind.get(random.nextInt(kind.size())));
                redirected.add(random.nextInt(4) == 0);
                if (redirected.get(redirected.size() - 1)) {
                    attempt.noteHopSent();
                }
                return steps.get(steps.size() - 1);
            });
            request.repeatable = random.nextInt(5) > 0;
            String key = List.of("k", " ", "").get(random.nextInt(3));
            if (!key.isEmpty()) {
                request.headers.put(HttpRules.KEY, key);
            }
            Answer returned;
            try {
                returned = random.nextBoolean() ? send(request) : clock.await(Exchange.sendAsync(upstreams, request));
            } catch (IOException | ExecutionException e) {
                returned = null;
            }

            for (int i = 0; i < steps.size(); i++) {
                boolean harmless = unapplied.contains(steps.get(i)) && !redirected.get(i);
                boolean retry = i < 2
                        && request.repeatable
                        && !finals.contains(steps.get(i))
                        && (harmless || method < (timeouts.contains(steps.get(i)) ? 3 : 5) || key.equals("k"));
                assertThat(i + 1 < steps.size()).as("run %d: %s", run, steps).isEqualTo(retry);
            }
            assertThat(returned == null).isEqualTo(steps.get(steps.size() - 1) instanceof Fault);
            for (Answer answer : request.answers) {
                assertThat(answer.discarded).isEqualTo(!answer.equals(returned));
            }
        }
    }

    @Test
    void keysAreGeneratedOnlyForNamedOriginsAndLastThroughAConflict() throws Exception {
        FakeTransport keyed = scripted("POST", Fault.LOST, 409, 201);
        keyed.origin = Origin.of(URI.create("HTTP://Keyed:80/orders"));
        FakeTransport other = scripted("POST", 503, 201);

        assertThat(send(keyed).status()).isEqualTo(201);
        assertThat(keyed.attempts.stream()
                        .map(a -> a.generatedKey().orElseThrow())
                        .distinct())
                .hasSize(1);
        assertThat(send(other).status()).isEqualTo(503);
        assertThat(other.attempts.get(0).generatedKey()).isEmpty();
    }

    @Test
    void aGeneratedKeyDoesNotCoverAWriteRedirectedToAnotherOrigin() throws Exception {
        FakeTransport request = new FakeTransport("POST", attempt -> {
            attempt.noteHop(new Origin("http", "elsewhere", 80), "POST");
            return 503;
        });
        request.origin = new Origin("http", "keyed", 80);
        send(request);
        assertThat(request.attempts).hasSize(1);
    }

    @Test
    void aConflictIsFinalAtTheFirstAttemptAndWithoutAKey() throws Exception {
        FakeTransport first = scripted("POST", 409, 200);
        first.headers.put(HttpRules.KEY, "k");
        assertThat(send(first).status()).isEqualTo(409);
        assertThat(send(scripted("PUT", 503, 409, 200)).status()).isEqualTo(409);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "7|7000",
                "Fri, 06 Nov 2026 08:00:09 GMT|9000",
                "Friday, 06-Nov-26 08:00:08 GMT|8000",
                "Fri Nov  6 08:00:06 2026|6000",
                "Fri, 06 Nov 2026 07:00:00 GMT|50",
                "-3|50",
                "1.5|50",
                "soon|50"
            })
    void retryAfterSetsTheWaitUnlessItIsUnreadable(String header, long millis) throws Exception {
        assertThat(send(scripted("GET", new Answer(429, Map.of("Retry-After", header)), 200))
                        .status())
                .isEqualTo(200);
        assertThat(clock.elapsed()).isEqualTo(Duration.ofMillis(millis));
    }

    @ParameterizedTest
    @ValueSource(strings = {"30", "99999999999999999999999999", "Fri, 31 Dec 9999 23:59:59 GMT"})
    void aWaitPastTheDeadlineReturnsTheResponseAtOnce(String header) throws Exception {
        assertThat(send(scripted("GET", new Answer(503, Map.of("Retry-After", header)), 200))
                        .status())
                .isEqualTo(503);
        assertThat(clock.elapsed()).isZero();
    }

    @ParameterizedTest
    @CsvSource({"DELETE,404", "DELETE,410", "PUT,412", "PUT,404", "PUT,409"})
    void aRetryThatTheFirstAttemptsSuccessWouldExplainSaysSo(String method, int status) {
        FakeTransport blocking = scripted(method, Fault.LOST, 429, status);
        FakeTransport async = scripted(method, Fault.LOST, status);

        assertThatIOException()
                .isThrownBy(() -> send(blocking))
                .withMessageContainingAll("may have been applied", "status " + status)
                .havingCause()
                .withMessage("LOST");
        assertThatThrownBy(() -> clock.await(Exchange.sendAsync(upstreams, async)))
                .cause()
                .hasMessageContaining("may have been applied");
        assertThat(blocking.answers).hasSize(2).allMatch(answer -> answer.discarded);
        assertThat(async.answers).singleElement().matches(answer -> answer.discarded);
    }

    @ParameterizedTest
    @ValueSource(ints = {502, 503})
    void aGatewaysErrorMayFollowASuccessTooAndNoOuterCallTriesAgain(int first) {
        FakeTransport request = scripted("DELETE", first, 404);
        Dependency outer =
                Dependency.builder("outer", Policy.defaults()).clock(clock).build();
        assertThatIOException()
                .isThrownBy(() -> outer.callIdempotent(() -> send(request)))
                .withMessageContaining("status " + first);
        assertThat(request.attempts).hasSize(2);
    }

    @Test
    void aNotFoundIsReturnedIfNoEarlierAttemptCanHaveCausedIt() throws Exception {
        assertThat(send(scripted("DELETE", Fault.UNREACHABLE, 429, 404)).status())
                .isEqualTo(404);
        assertThat(send(scripted("PUT", 408, 412)).status()).isEqualTo(412);
        assertThat(send(scripted("GET", Fault.LOST, 404)).status()).isEqualTo(404);
    }

    @Test
    void aGeneratedKeyLetsAPutBeSentAgainAfterATimeout() throws Exception {
        FakeTransport request = scripted("PUT", Fault.TIMED_OUT, 504, 200);
        request.origin = new Origin("http", "keyed", 80);
        assertThat(send(request).status()).isEqualTo(200);
    }

    @Test
    void aHiddenResendCostsAsMuchAsARetry() {
        assertThat(retriesPaidFor(Fault.LOST_TWICE)).isPositive().isEqualTo(retriesPaidFor(Fault.LOST) / 2);
    }

    private int retriesPaidFor(Fault fault) {
        upstreams = upstreams(Map.of(
                "open-after", "1h", "open-at-failure-rate", "none", "max-attempts", "99", "backoff", "immediate"));
        FakeTransport request = scripted("GET", fault);
        assertThatThrownBy(() -> send(request)).isInstanceOf(IOException.class);
        return request.attempts.size() - 1;
    }

    @Test
    void theLastReplyIsKeptWhenTheCircuitOpensDuringTheWait() throws Exception {
        upstreams = upstreams(Map.of("open-after-failures", "2", "open-after", "0s"));
        var waiting = Exchange.sendAsync(upstreams, scripted("GET", 503, 200));
        send(scripted("POST", 503));

        Answer last = clock.await(waiting);
        assertThat(last.status()).isEqualTo(503);
        assertThat(last.discarded).isFalse();
    }

    @Test
    void anOpenCircuitIsAnIoExceptionThatNoOuterLayerRetries() throws Exception {
        upstreams = upstreams(Map.of("open-after-failures", "1", "open-after", "0s"));
        send(scripted("GET", 503));
        List<FakeTransport> made = new ArrayList<>();
        Dependency outer =
                Dependency.builder("outer", Policy.defaults()).clock(clock).build();

        assertThatThrownBy(() -> outer.callIdempotent(() -> {
                    made.add(scripted("GET", 200));
                    return send(made.get(0));
                }))
                .isInstanceOf(NotSentException.class)
                .hasCauseInstanceOf(CircuitOpenException.class);
        assertThat(made)
                .singleElement()
                .satisfies(request -> assertThat(request.attempts).isEmpty());
        assertThatThrownBy(Exchange.sendAsync(upstreams, scripted("GET", 200))::join)
                .hasCauseInstanceOf(NotSentException.class);
    }

    @Test
    void aRejectionFromInsideAnAttemptDoesNotSayThatNothingWasSent() throws Exception {
        Upstreams audit = upstreams(Map.of("open-after-failures", "1", "open-after", "0s"));
        new Exchange<>(audit, scripted("GET", 503)).send();
        Throwable notSent = catchThrowable(() -> new Exchange<>(audit, scripted("GET", 200)).send());

        for (Throwable nested : List.of(notSent, notSent.getCause())) {
            assertThatIOException()
                    .isThrownBy(() -> send(scripted("POST", nested)))
                    .isNotInstanceOf(NotSentException.class);
            assertThat(catchThrowable(Exchange.sendAsync(upstreams, scripted("POST", nested))::join))
                    .cause()
                    .isExactlyInstanceOf(IOException.class);
        }
    }

    @Test
    void onlyACallThatGaveUpAfterRetryingOrWasToldSoSetsTheMark() throws Exception {
        upstreams = upstreams(NEVER_OPENS);
        Map<String, String> told = Map.of(HttpRules.RETRIED, "true");
        assertThat(marks(scripted("GET", 503))).isTrue();
        assertThat(marks(scripted("GET", new Answer(503, told), 200))).isTrue();
        assertThat(marks(scripted("GET", new Answer(500, told)))).isTrue();
        assertThat(marks(scripted("GET", 503, 200))).isFalse();
        assertThat(marks(scripted("POST", 503))).isFalse();
    }

    private boolean marks(FakeTransport request) throws Exception {
        RetryMark mark = new RetryMark();
        try (RetryMark.Binding bound = RetryMark.bind(mark)) {
            send(request);
        }
        return mark.isSet();
    }

    @Test
    void cancellingInAWaitReleasesTheReplyAndSendsNoMore() {
        FakeTransport request = scripted("GET", 503);
        Exchange.sendAsync(upstreams, request).cancel(true);
        clock.advance(Duration.ofMinutes(1));
        assertThat(request.answers).singleElement().matches(answer -> answer.discarded);
    }

    @Test
    void originsAreBoundedAndNamedWithoutSecrets() {
        Origin first = Origin.of(URI.create("https://ann:secret@first:443/a?token=t"));
        Dependency kept = upstreams.at(first).dependency();
        assertThat(kept.name()).isEqualTo("https://first");
        assertThat(upstreams.at(first).dependency()).isSameAs(kept);
        for (int port = 1; port <= Upstreams.MOST_ORIGINS; port++) {
            upstreams.at(new Origin("http", "other", port));
        }
        assertThat(upstreams.at(first).dependency()).isNotSameAs(kept);
    }
}
