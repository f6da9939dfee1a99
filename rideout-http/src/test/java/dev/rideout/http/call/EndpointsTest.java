package dev.rideout.http.call;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.rideout.CircuitState;
import dev.rideout.http.RideoutHttp;
import dev.rideout.http.Service;
import dev.rideout.http.balance.Origin;
import dev.rideout.testkit.clock.VirtualClock;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class EndpointsTest {
    private static final URI PAYMENTS = URI.create("http://payments");

    private final VirtualClock clock = new VirtualClock();
    private final Map<String, Object> broken = new HashMap<>();
    private final Service.Builder service = Service.at(PAYMENTS)
            .endpoint(URI.create("http://a"), "east")
            .endpoint(URI.create("http://b"), "west")
            .endpoint(URI.create("http://c"), "west");
    private Upstreams upstreams;

    private void start(Service.Builder builder) {
        upstreams = (Upstreams)
                RideoutHttp.builder().service(builder.build()).clock(clock).build();
    }

    /** The hosts that calls with the keys 0, 1, 2… tried, in order. */
    private List<String> calls(int count) throws Exception {
        List<String> hosts = new ArrayList<>();
        for (int key = 0; key < count; key++) {
            FakeTransport request = new FakeTransport("GET", attempt -> {
                hosts.add(attempt.target().host());
                return broken.getOrDefault(attempt.target().host(), 200);
            });
            request.headers.put("User", "user-" + key);
            new Exchange<>(upstreams, request).send();
        }
        return hosts;
    }

    @Test
    void activeEndpointsShareTheLoadEvenly() throws Exception {
        start(service);
        List<String> hosts = calls(300);
        assertThat(Stream.of("a", "b", "c").map(host -> Collections.frequency(hosts, host)))
                .containsOnly(100);
    }

    @Test
    void aRetryGoesToAnEndpointNotYetTried() throws Exception {
        start(service);
        broken.putAll(Map.of("a", 503, "b", 503, "c", 503));
        assertThat(calls(1)).containsExactlyInAnyOrder("a", "b", "c");
    }

    @Test
    void thePreferredZoneIsLeftWhenItFailsAndRegainedSlowly() throws Exception {
        start(service.preferZone("east"));
        assertThat(calls(50)).containsOnly("a");
        broken.put("a", 502);
        assertThat(Collections.frequency(calls(200), "a")).isEqualTo(3);

        broken.clear();
        clock.advance(Duration.ofSeconds(1));
        assertThat(Collections.frequency(calls(1000), "a")).isBetween(50, 150);
        clock.advance(Duration.ofSeconds(5));
        assertThat(Collections.frequency(calls(1000), "a")).isBetween(420, 580);
        clock.advance(Duration.ofSeconds(5));
        assertThat(calls(50)).containsOnly("a");
    }

    @Test
    void onlyTheKeysOfAnEjectedEndpointMoveAndTheyComeBack() throws Exception {
        start(service.stickyBy("User"));
        List<String> before = calls(600);
        assertThat(Collections.frequency(before, "a")).isBetween(150, 250);
        broken.put("a", Fault.UNREACHABLE);
        calls(20);

        List<String> during = calls(600);
        assertThat(during).hasSize(600).doesNotContain("a");
        for (int key = 0; key < 600; key++) {
            assertThat(before.get(key)).isIn("a", during.get(key));
        }
        broken.clear();
        clock.advance(Duration.ofSeconds(2));
        calls(1);
        clock.advance(Duration.ofSeconds(10));
        assertThat(calls(600)).isEqualTo(before);
    }

    @Test
    void whenTheLastEndpointInServiceDiesTheEjectedOnesAreTriedBeforeTheCircuitOpens() throws Exception {
        start(service);
        broken.putAll(Map.of("b", Fault.UNREACHABLE, "c", Fault.UNREACHABLE));
        assertThat(calls(100)).contains("b", "c");
        CompletableFuture<Void> death = new CompletableFuture<>();
        var calls = Stream.generate(() -> Exchange.sendAsync(upstreams, dyingAt(death, Fault.LOST)))
                .limit(8)
                .toList();

        death.complete(null);

        for (var call : calls) {
            assertThat(clock.await(call).status()).isEqualTo(200);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"LOST", "LOST_TWICE", "UNREACHABLE", "UNTRUSTED"})
    void anEndpointThatDiesWithManyCallsInFlightCostsNoError(Fault fault) throws Exception {
        start(service.preferZone("east"));
        CompletableFuture<Void> death = new CompletableFuture<>();
        var calls = Stream.generate(() -> Exchange.sendAsync(upstreams, dyingAt(death, fault)))
                .limit(500)
                .toList();
        death.complete(null);
        for (var call : calls) {
            assertThat(clock.await(call).status()).isEqualTo(200);
        }
        assertThat(upstreams.at(Origin.of(PAYMENTS)).dependency().state()).isEqualTo(CircuitState.CLOSED);
    }

    private static FakeTransport dyingAt(CompletableFuture<Void> death, Fault fault) {
        FakeTransport request =
                new FakeTransport("GET", attempt -> attempt.target().host().equals("a") ? fault : 200);
        request.due = death;
        return request;
    }

    @ParameterizedTest
    @ValueSource(doubles = {0.05, 0.1, 0.3, 0.6, 1})
    void anOverloadOfAllEndpointsCausesNoStorm(double failing) throws Exception {
        start(service);
        Random random = new Random(7);
        int[] sent = {0};
        for (int call = 0; call < 2500; call++) {
            var unused = Exchange.sendAsync(upstreams, new FakeTransport("GET", attempt -> {
                sent[0]++;
                return random.nextDouble() < failing ? 503 : 200;
            }));
            clock.advance(Duration.ofMillis(5));
        }
        assertThat(sent[0]).isBetween(1, 3000);
    }

    @Test
    void withEveryEndpointEjectedTheFirstToReturnIsFound() throws Exception {
        start(service.preferZone("east").healthCheck("/up", Duration.ofSeconds(1)));
        upstreams.checks().offer((uri, timeout) -> 500);
        clock.advance(Duration.ofSeconds(5));
        broken.putAll(Map.of("a", Fault.UNREACHABLE, "b", Fault.UNREACHABLE));

        assertThat(calls(1)).endsWith("c");
        assertThat(calls(20)).containsOnly("c");
    }

    @Test
    void aRouteThatEjectsEveryEndpointSendsNoOtherToOneThatFailsItsChecks() throws Exception {
        start(service.healthCheck("/up", Duration.ofSeconds(1)));
        upstreams.checks().offer((uri, timeout) -> uri.getHost().equals("a") ? 500 : 200);
        clock.advance(Duration.ofSeconds(5));
        for (int call = 0; call < 6; call++) {
            FakeTransport request = FakeTransport.scripted("GET", 500);
            request.path = "/broken";
            new Exchange<>(upstreams, request).send();
        }
        assertThat(calls(10)).doesNotContain("a");
    }

    @Test
    void checksEjectAndRestoreWithoutAnyRequestAndStopOnClose() throws Exception {
        start(service.healthCheck("/up?deep=1", Duration.ofSeconds(1)).slowStart(Duration.ZERO));
        List<URI> checked = new ArrayList<>();
        upstreams.checks().offer((uri, timeout) -> {
            checked.add(uri);
            if (broken.containsKey(uri.getHost())) {
                throw new IOException();
            }
            return 204;
        });
        broken.put("a", 503);
        clock.advance(Duration.ofMinutes(1));
        assertThat(calls(30)).containsOnly("b", "c");
        broken.clear();
        clock.advance(Duration.ofSeconds(1));
        assertThat(calls(30)).contains("a");
        assertThat(checked).contains(URI.create("http://a/up?deep=1"));

        upstreams.close();
        checked.clear();
        clock.advance(Duration.ofMinutes(1));
        assertThat(checked).isEmpty();
    }

    @Test
    void aServiceThatCouldNotWorkAsWrittenIsRefused() {
        assertThatIllegalArgumentException()
                .isThrownBy(Service.at(PAYMENTS)::build)
                .withMessageContaining("one endpoint");
        assertThatIllegalArgumentException()
                .isThrownBy(service.preferZone("north")::build)
                .withMessageContaining("north");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> service.endpoint(URI.create("http://A:80")))
                .withMessageContaining("already");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> service.endpoint(URI.create("http://u:secret@d")))
                .withMessageNotContaining("secret");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> service.endpoint(URI.create("http://d/v1")))
                .withMessageContaining("path");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> service.healthCheck("@d/", Duration.ofSeconds(1)))
                .withMessageContaining("start with /");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Service.at(URI.create("https://p")).endpoint(URI.create("http://a")))
                .withMessageContaining("unencrypted");
    }
}
