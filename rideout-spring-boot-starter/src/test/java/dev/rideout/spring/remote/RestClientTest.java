package dev.rideout.spring.remote;

import static dev.rideout.spring.remote.Apps.client;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.rideout.Event;
import dev.rideout.Listener;
import dev.rideout.http.NotSentException;
import dev.rideout.spring.remote.Upstream.Received;
import java.net.http.HttpTimeoutException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.http.client.ClientHttpRequestFactoryBuilder;
import org.springframework.boot.ssl.SslBundles;
import org.springframework.context.ApplicationContext;
import org.springframework.http.StreamingHttpOutputMessage;
import org.springframework.http.client.SimpleClientHttpRequestFactory;
import org.springframework.web.client.HttpServerErrorException;
import org.springframework.web.client.ResourceAccessException;
import org.springframework.web.client.RestClient;
import org.springframework.web.client.RestClientException;
import org.springframework.web.client.support.RestClientAdapter;
import org.springframework.web.service.annotation.GetExchange;
import org.springframework.web.service.invoker.HttpServiceProxyFactory;

class RestClientTest {
    private final Upstream upstream = new Upstream();

    interface Stock {
        @GetExchange("/stock/503,200")
        String level();
    }

    @AfterEach
    void stop() {
        upstream.close();
    }

    private RestClient rest(ApplicationContext context) {
        return context.getBean(RestClient.Builder.class)
                .baseUrl(upstream.url(""))
                .build();
    }

    private static @Nullable String get(RestClient rest, String path) {
        return rest.get().uri(path).retrieve().body(String.class);
    }

    @Test
    void aPutAndAKeyedPostArriveWholeAgainAfterAResetAndA503() {
        Apps.runner().run(context -> {
            String path = "/charges/drop,503,200";
            RestClient.Builder builder =
                    context.getBean(RestClient.Builder.class).baseUrl(upstream.url(""));
            String orderId = "order-7";
            String charge = "12 euros";
            // docs:begin spring-rest-client
            RestClient payments = builder.build();
            String receipt = payments.post()
                    .uri(path)
                    .header("Idempotency-Key", orderId)
                    .body(charge)
                    .retrieve()
                    .body(String.class);
            // docs:end
            assertThat(receipt).isEqualTo("ok");
            assertThat(upstream.received(path)).hasSize(3).containsOnly(new Received(path, orderId, charge));

            String largest = "x".repeat(RequestBody.MOST_BYTES);
            payments.put().uri("/drop,200").body(streamed(largest)).retrieve().toBodilessEntity();
            assertThat(upstream.received("/drop,200"))
                    .extracting(Received::body)
                    .containsExactly(largest, largest);
        });
    }

    @Test
    void aPostWithoutAKeyArrivesOnce() {
        Apps.runner().run(context -> {
            RestClient rest = rest(context);
            for (String path : List.of("/drop,200", "/503,200")) {
                get(rest, "/warm/200");
                assertThatThrownBy(() ->
                                rest.post().uri(path).body("pay").retrieve().toBodilessEntity())
                        .isInstanceOf(RestClientException.class);
                assertThat(upstream.received(path)).hasSize(1);
            }
        });
    }

    @Test
    void aBodyTooLargeToHoldIsStreamedWholeAndOnce() {
        Apps.runner().run(context -> {
            String large = "0123456789".repeat(RequestBody.MOST_BYTES / 4);
            RestClient rest = rest(context);
            assertThatThrownBy(() -> rest.put()
                            .uri("/503,200")
                            .body(streamed(large))
                            .retrieve()
                            .toBodilessEntity())
                    .isInstanceOf(HttpServerErrorException.class);
            assertThat(upstream.received("/503,200")).extracting(Received::body).containsExactly(large);

            rest.put().uri("/307,200").body(streamed(large)).retrieve().toBodilessEntity();
            assertThat(upstream.received("/307,200")).extracting(Received::body).containsExactly(large, large);
        });
    }

    @Test
    void aBodyThatCannotBeWrittenSendsNothing() {
        Apps.runner().run(context -> {
            StreamingHttpOutputMessage.Body broken = out -> {
                out.write(new byte[10]);
                throw new IllegalStateException("no such field");
            };
            assertThatThrownBy(() -> rest(context)
                            .put()
                            .uri("/200")
                            .body(broken)
                            .retrieve()
                            .toBodilessEntity())
                    .hasMessageContaining("no such field");
            assertThat(upstream.received("/200")).isEmpty();
        });
    }

    private static StreamingHttpOutputMessage.Body streamed(String text) {
        return out -> out.write(text.getBytes(UTF_8));
    }

    @Test
    void theReadTimeoutEndsEachAttemptAndAStalledBody() {
        Apps.runner()
                .withPropertyValues(client("read-timeout=1s"))
                .withPropertyValues(
                        "rideout.http.deadline=1h", "rideout.http.attempt-timeout=1h", "rideout.http.max-attempts=10")
                .run(context -> {
                    assertThat(get(rest(context), "/hang,200")).isEqualTo("ok");
                    assertThat(upstream.received("/hang,200")).hasSizeGreaterThan(1);
                    assertThatThrownBy(() -> get(rest(context), "/stall")).isInstanceOf(RestClientException.class);
                    assertThat(upstream.received("/stall")).isNotEmpty();
                });
    }

    @Test
    void aPutThatTimesOutIsNotSentAgainAndADeleteNeverEndsInItsRetrysNotFound() {
        Apps.runner().withPropertyValues(client("read-timeout=1s")).run(context -> {
            RestClient rest = rest(context);
            assertThatThrownBy(() -> rest.delete().uri("/drop,404").retrieve().toBodilessEntity())
                    .isInstanceOf(ResourceAccessException.class)
                    .hasMessageContaining("may have been applied");
            assertThatThrownBy(() ->
                            rest.put().uri("/hang,200").body("v1").retrieve().toBodilessEntity())
                    .hasCauseInstanceOf(HttpTimeoutException.class);
            assertThat(upstream.received("/hang,200")).hasSize(1);
        });
    }

    @Test
    void aFailingRouteIsRefusedAndTheRestOfItsOriginIsNot() {
        Apps.runner()
                .withPropertyValues("rideout.http.open-after-failures=3", "rideout.http.half-open-after=1m")
                .run(context -> {
                    RestClient rest = rest(context);
                    assertThatThrownBy(() -> get(rest, "/broken/503")).isInstanceOf(HttpServerErrorException.class);
                    assertThat(get(rest, "/healthy/200")).isEqualTo("ok");
                    assertThatThrownBy(() -> get(rest, "/broken/503")).hasCauseInstanceOf(NotSentException.class);
                });
    }

    @Test
    @SuppressWarnings({"deprecation", "removal"}) // Applications still use RestTemplate.
    void aRestTemplateWaitsPastTheDeadlineAndIsRetried() {
        Apps.runner().withPropertyValues("rideout.http.deadline=500ms").run(context -> {
            var template = new org.springframework.web.client.RestTemplate(
                    context.getBean(ClientHttpRequestFactoryBuilder.class).build());
            assertThat(template.postForEntity(upstream.url("/slow"), "x", String.class)
                            .getStatusCode()
                            .value())
                    .isEqualTo(204);
            assertThat(template.getForObject(upstream.url("/503,200"), String.class))
                    .isEqualTo("ok");
        });
    }

    @Test
    void redirectsFollowBootsSetting() {
        Apps.runner()
                .run(context -> assertThat(status(rest(context), "/a/302,200")).isEqualTo(200));
        Apps.runner()
                .withPropertyValues(client("redirects=dont-follow"))
                .run(context -> assertThat(status(rest(context), "/b/302,200")).isEqualTo(302));
    }

    private static int status(RestClient rest, String path) {
        return rest.get()
                .uri(path)
                .retrieve()
                .toBodilessEntity()
                .getStatusCode()
                .value();
    }

    @Test
    void anSslBundleHoldsForTheNewConnectionsOfARetry(@TempDir Path folder) throws Exception {
        Path store = folder.resolve("store.p12");
        List<String> keytool = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "keytool").toString(), "-keystore", store.toString()));
        keytool.addAll(List.of(
                "-genkeypair -keyalg EC -dname CN=test -ext san=ip:127.0.0.1 -storepass secret".split(" ", -1)));
        assertThat(new ProcessBuilder(keytool).start().waitFor()).isZero();
        String bundle = "spring.ssl.bundle.jks.own.";
        Apps.runner()
                .withPropertyValues(
                        bundle + "keystore.location=" + store.toUri(),
                        bundle + "keystore.password=secret",
                        bundle + "key.password=secret",
                        bundle + "truststore.location=" + store.toUri(),
                        bundle + "truststore.password=secret")
                .withPropertyValues(client("ssl.bundle=own"))
                .run(context -> {
                    try (var secure = new Upstream(
                            0,
                            context.getBean(SslBundles.class).getBundle("own").createSslContext())) {
                        rest(context)
                                .put()
                                .uri(secure.url("/drop,200"))
                                .body("x")
                                .retrieve()
                                .toBodilessEntity();
                        assertThat(secure.received("/drop,200")).hasSize(2);
                    }
                });
    }

    @Test
    void aFactoryThatTheApplicationChoseIsLeftAlone() {
        Apps.runner()
                .withPropertyValues(client("factory=simple"))
                .run(context -> assertNotRetried(rest(context), "/a/503,200"));
        Apps.runner()
                .withPropertyValues("rideout.http.enabled=false")
                .run(context -> assertNotRetried(rest(context), "/b/503,200"));
        Apps.runner()
                .withPropertyValues("rideout.enabled=false")
                .run(context -> assertNotRetried(rest(context), "/c/503,200"));
        Apps.runner()
                .run(context -> assertNotRetried(
                        rest(context)
                                .mutate()
                                .requestFactory(new SimpleClientHttpRequestFactory())
                                .build(),
                        "/d/503,200"));
    }

    private void assertNotRetried(RestClient rest, String path) {
        assertThatThrownBy(() -> get(rest, path)).isInstanceOf(HttpServerErrorException.class);
        assertThat(upstream.received(path)).hasSize(1);
    }

    @Test
    void anHttpInterfaceIsRetriedAndListenersHearOfIt() {
        Apps.runner().withUserConfiguration(Pager.class).run(context -> {
            Stock stock = HttpServiceProxyFactory.builderFor(RestClientAdapter.create(rest(context)))
                    .build()
                    .createClient(Stock.class);
            assertThat(stock.level()).isEqualTo("ok");
            await().until(() -> !upstream.received("/heard/200").isEmpty());
        });
    }

    /** A listener that needs a RestClient, which needs the listeners. */
    static final class Pager implements Listener {
        private final RestClient rest;

        Pager(RestClient.Builder builder) {
            rest = builder.build();
        }

        @Override
        public void on(Event event) {
            get(rest, event.dependency() + "/heard/200");
        }
    }

    @Test
    void aServiceMovesToItsOtherZoneAndGeneratesKeys() {
        Upstream east = new Upstream();
        String service = "rideout.http.services.payments.";
        Apps.runner()
                .withPropertyValues(
                        service + "zones.east=" + east.url(""),
                        service + "zones.west[0]=" + upstream.url(""),
                        service + "prefer-zone=east",
                        "rideout.http.generate-keys-for=http://payments")
                .run(context -> {
                    try (east) {
                        assertThat(get(rest(context), "http://payments/200")).isEqualTo("ok");
                        assertThat(east.received("/200")).hasSize(1);
                    }
                    rest(context)
                            .post()
                            .uri("http://payments/200")
                            .body("pay")
                            .retrieve()
                            .toBodilessEntity();
                    assertThat(upstream.received("/200"))
                            .singleElement()
                            .extracting(Received::key)
                            .isNotNull();
                });
    }

    @Test
    void aBadServiceNamesItsPropertyButNotItsPassword() {
        Apps.runner()
                .withPropertyValues("rideout.http.services.a.endpoints=http://me:hunter2@127.0.0.1/a b")
                .run(context -> assertThat(context)
                        .getFailure()
                        .rootCause()
                        .hasMessageStartingWith("rideout.http.services.a.endpoints:")
                        .hasMessageNotContaining("hunter2"));
    }
}
