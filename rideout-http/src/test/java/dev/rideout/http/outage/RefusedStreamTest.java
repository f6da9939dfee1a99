package dev.rideout.http.outage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rideout.http.RideoutHttp;
import java.net.Authenticator;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * When a backend dies on a connection that HAProxy 2.6 has reused, the client gets REFUSED_STREAM. By HTTP/2's rules
 * that means "never processed", and yet the backend had the request.
 */
class RefusedStreamTest extends Site {
    @Test
    void theGuardAgainstTheJdksResendLeavesTheResponsesRequestUsable() throws Exception {
        URI origin = Wire.HTTP_1_1.origin(backend("only").port());
        HttpRequest post = HttpRequest.newBuilder(origin.resolve("/orders/1"))
                .POST(BodyPublishers.ofString("four"))
                .build();

        HttpResponse<String> response =
                RideoutHttp.wrap(HttpClient.newHttpClient()).send(post, BodyHandlers.ofString());

        assertThat(response.request().bodyPublisher().orElseThrow().contentLength())
                .isEqualTo(4);
    }

    @Test
    void aClientThatMayAnswerChallengesKeepsUnsafeRequestsOffHttp2() throws Exception {
        Zone zone = zone(backend("one"), backend("other"));
        warmUp(zone);
        HttpClient client = RideoutHttp.wrap(HttpClient.newBuilder()
                .sslContext(tls.context())
                .authenticator(new Authenticator() {})
                .build());
        HttpRequest.Builder request =
                HttpRequest.newBuilder(zone.origin(Wire.HTTP_2).resolve("/orders/1"));

        HttpResponse<Void> get = client.send(request.build(), BodyHandlers.discarding());
        HttpResponse<Void> post =
                client.send(request.POST(BodyPublishers.ofString("four")).build(), BodyHandlers.discarding());

        assertThat(get.version()).isEqualTo(HttpClient.Version.HTTP_2);
        assertThat(post.version()).isEqualTo(HttpClient.Version.HTTP_1_1);
        assertThat(post.statusCode()).isEqualTo(get.statusCode());
    }

    @ParameterizedTest
    @EnumSource
    void anUnkeyedPostIsNotSentAgainWhenItsBackendDies(Library library) throws Exception {
        Backend one = backend("one");
        Backend other = backend("other");
        Zone zone = zone(one, other);
        warmUp(zone);
        URI origin = zone.origin(Wire.HTTP_2);
        Library.Caller caller = library.through(own(rideout().build()), Wire.HTTP_2, tls);
        for (int number = 1; number <= 4; number++) {
            assertThat(caller.call(origin, new Order("opening", Order.Kind.GET, number)))
                    .matches(Outcome::succeeded);
        }
        one.hold();
        other.hold();

        Order order = new Order(library.name(), Order.Kind.UNKEYED_POST, 1);
        CompletableFuture<Outcome> call = CompletableFuture.supplyAsync(() -> caller.call(origin, order));
        await().atMost(Load.PATIENCE).until(() -> arrivals().containsKey(order.id()));
        boolean atOne = one.arrivals().stream().anyMatch(Backend.Arrival::held);
        (atOne ? other : one).release();
        (atOne ? one : other).kill();

        Outcome outcome = call.get();
        assertThat(arrivals().get(order.id())).as("%s", outcome).hasSize(1);
        assertThat(outcome).matches(Outcome::failedPlainly);
    }
}
