package dev.rideout.http.call;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.CircuitHandle.Force;
import dev.rideout.CircuitState;
import dev.rideout.Dependency;
import dev.rideout.Event;
import dev.rideout.Policy;
import dev.rideout.http.NotSentException;
import dev.rideout.http.RideoutHttp;
import dev.rideout.http.balance.Origin;
import dev.rideout.testkit.clock.VirtualClock;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Which calls an origin's circuit refuses, for blocking and async calls. */
@ParameterizedClass
@ValueSource(booleans = {false, true})
class FailingRoutesTest {
    private static final String REFUSED = "refused";

    @Parameter
    boolean async;

    private final VirtualClock clock = new VirtualClock();
    private final List<Event> events = new ArrayList<>();
    private Upstreams upstreams = upstreams(Map.of());
    private int sent;

    private Upstreams upstreams(Map<String, String> settings) {
        return (Upstreams) RideoutHttp.builder()
                .policy(Policy.of(settings))
                .listener(events::add)
                .clock(clock)
                .build();
    }

    private Dependency origin() {
        return upstreams.at(new Origin("http", "payments", 80)).dependency();
    }

    private static FakeTransport request(String line, Object... steps) {
        FakeTransport request = FakeTransport.scripted(line.substring(0, line.indexOf(' ')), steps);
        request.path = line.substring(line.indexOf(' ') + 1);
        request.hasTimeout = true;
        return request;
    }

    private Object call(String line, Object... steps) throws InterruptedException {
        return call(request(line, steps));
    }

    /** Gives the status, {@link #REFUSED}, or the failure. */
    private Object call(FakeTransport request) throws InterruptedException {
        try {
            return (async
                            ? clock.await(Exchange.sendAsync(upstreams, request))
                            : new Exchange<>(upstreams, request).send())
                    .status();
        } catch (IOException | ExecutionException e) {
            return e instanceof NotSentException || e.getCause() instanceof NotSentException ? REFUSED : e;
        } finally {
            sent += request.attempts.size();
        }
    }

    private void failUntilRefused(String line, Object failure) throws InterruptedException {
        for (int calls = 0; !call(line, failure).equals(REFUSED); calls++) {
            assertThat(calls).isLessThan(10);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "GET /broken,GET /healthy,503",
        "GET /search,GET /,429",
        "POST /orders,GET /orders,503",
        "GET /v1/stock,GET /v2/stock,502",
        "GET /orders/1,GET /orders/2,504",
        "GET /api?do=report,GET /api?do=ping,503"
    })
    void aHealthyRouteIsNeverRefusedWhileAFailingOneIsHeldBack(String broken, String healthy, int status)
            throws Exception {
        failUntilRefused(broken, status);
        sent = 0;
        for (int i = 0; i < 600; i++) {
            call(broken, status);
            assertThat(call(healthy, 200)).isEqualTo(200);
            clock.advance(Duration.ofMillis(100));
        }
        assertThat(sent - 600).as("trials of the failing route in a minute").isBetween(4, 20);
        assertThat(events).filteredOn(Event.Alert.class::isInstance).hasSize(1);
    }

    @ParameterizedTest
    @EnumSource(names = {"TIMED_OUT", "LOST"})
    void norIsItRefusedWhileItAnswersBetweenAnothersTransportFailures(Fault fault) throws Exception {
        for (int i = 0; i < 300; i++) {
            call("GET /broken", fault);
            assertThat(call("GET /healthy", 200)).isEqualTo(200);
            clock.advance(Duration.ofMillis(100));
        }
        assertThat(events).anyMatch(Event.Alert.class::isInstance);
    }

    @ParameterizedTest
    @EnumSource(names = {"UNREACHABLE", "TIMED_OUT", "LOST"})
    void aRunOfTransportFailuresRefusesEveryRouteUntilTheOriginIsBack(Fault fault) throws Exception {
        failUntilRefused("GET /a", fault);
        assertThat(call("GET /b", 200)).isEqualTo(REFUSED);

        clock.advance(Duration.ofSeconds(1));
        assertThat(call("GET /b", 200)).isEqualTo(200);
        clock.advance(Duration.ofSeconds(3));
        assertThat(origin().state()).isEqualTo(CircuitState.CLOSED);
    }

    @Test
    void soDoesOneThatBeginsWhileARouteIsHeldBack() throws Exception {
        upstreams = upstreams(Map.of("half-open-after", "1m"));
        failUntilRefused("GET /broken", 503);
        failUntilRefused("GET /a", Fault.UNREACHABLE);
        assertThat(call("GET /b", 200)).isEqualTo(REFUSED);
    }

    @Test
    void anOriginThatFailsEverywhereGetsLittleLoadWhateverTheIds() throws Exception {
        for (int i = 0; i < 1000; i++) {
            call("GET /orders/" + i, 503);
            call("GET /users/" + new UUID(i, i) + "/cart", 503);
            call("GET /search?q=" + i, 503);
            clock.advance(Duration.ofMillis(30));
        }
        assertThat(sent).isBetween(15, 60);
        assertThat(call("GET /healthy", 200)).isEqualTo(200);
    }

    @Test
    void aRouteThatRecoversDoesNotWaitForABusierOneThatDoesNot() throws Exception {
        failUntilRefused("GET /busy", 503);
        failUntilRefused("GET /quiet", 503);
        for (int i = 0; i < 100; i++) {
            clock.advance(FailingRoutes.MEMORY.dividedBy(100));
            call("GET /busy", 503);
        }
        assertThat(List.of(call("GET /quiet", 200), call("GET /quiet", 200))).containsOnly(200);
    }

    @Test
    void healthyRoutesCloseTheCircuitOnceTheFailingOneIsNoLongerCalled() throws Exception {
        failUntilRefused("GET /broken", 503);
        clock.advance(FailingRoutes.MEMORY);
        FakeTransport trial = request("GET /healthy", 200);
        trial.due = new CompletableFuture<>();
        var first = Exchange.sendAsync(upstreams, trial);

        assertThat(call("GET /healthy", 200)).as("beside the trial").isEqualTo(200);
        trial.due.complete(null);
        clock.await(first);
        clock.advance(Duration.ofSeconds(3));
        assertThat(origin().state()).isEqualTo(CircuitState.CLOSED);
    }

    @Test
    void aCallThatGoesRoundTheCircuitIsStillRetriedAndReported() throws Exception {
        failUntilRefused("GET /broken", 503);
        clock.advance(Duration.ZERO);
        events.clear();
        assertThat(call("GET /healthy", 503, 200)).isEqualTo(200);
        assertThat(events).filteredOn(Event.Retrying.class::isInstance).hasSize(1);
    }

    @Test
    void aSlowRouteIsHeldBackAlone() throws Exception {
        upstreams = upstreams(Map.of("slow-call", "1s", "open-after-failures", "1", "half-open-after", "1m"));
        FakeTransport slow = request("GET /slow", 200);
        slow.due = new CompletableFuture<>();
        var call = Exchange.sendAsync(upstreams, slow);
        clock.advance(Duration.ofSeconds(2));
        slow.due.complete(null);
        clock.await(call);

        assertThat(List.of(call("GET /slow", 200), call("GET /quick", 200))).containsExactly(REFUSED, 200);
    }

    @Test
    void aCircuitThatIsForcedOpenRefusesEveryRoute() throws Exception {
        origin().circuit().force(Force.OPEN);
        assertThat(call("GET /healthy", 200)).isEqualTo(REFUSED);
    }

    @Test
    void onlySoManyRoutesAreRemembered() throws Exception {
        upstreams = upstreams(Map.of("half-open-after", "1h", "max-attempts", "1"));
        failUntilRefused("GET /broken", 503);
        failUntilRefused("GET /forgotten", 503);
        for (int i = 0; i < FailingRoutes.MOST_ROUTES; i++) {
            call("GET /r" + i, 503);
        }
        assertThat(call("GET /forgotten", 200)).isEqualTo(200);
    }
}
