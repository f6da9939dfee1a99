package dev.rideout.http.outage;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.rideout.Policy;
import dev.rideout.http.RideoutHttp;
import dev.rideout.http.okhttp.RideoutOkHttp;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import okhttp3.Headers;
import okhttp3.OkHttpClient;
import okhttp3.Protocol;
import okhttp3.Request;
import okhttp3.RequestBody;
import okhttp3.Response;

/** The ways in which an application sends a request. Each caller has a connection pool of its own. */
enum Library {
    JDK_SEND,
    JDK_SEND_ASYNC,
    OKHTTP;

    static final Duration ATTEMPT_TIMEOUT = Duration.ofSeconds(3);

    /** The defaults, but for a shorter wait on a silent server. */
    static final Policy POLICY = Policy.of(Map.of("attempt-timeout", ATTEMPT_TIMEOUT.toString()));

    interface Caller {
        Outcome.Answered send(URI origin, Order order) throws Exception;

        default Outcome call(URI origin, Order order) {
            try {
                return send(origin, order);
            } catch (ExecutionException e) {
                return new Outcome.Threw(order, e.getCause() instanceof Exception cause ? cause : e);
            } catch (Exception e) {
                return new Outcome.Threw(order, e);
            }
        }
    }

    Caller through(RideoutHttp rideout, Wire wire, Tls tls) {
        return this == OKHTTP
                ? caller(RideoutOkHttp.wrap(okHttp(tls), rideout))
                : caller(rideout.client(jdk(wire, tls)), false);
    }

    /** The library as it comes, with the same timeout. */
    Caller bare(Wire wire, Tls tls) {
        return this == OKHTTP
                ? caller(okHttp(tls).newBuilder().readTimeout(ATTEMPT_TIMEOUT).build())
                : caller(jdk(wire, tls), true);
    }

    private static HttpClient jdk(Wire wire, Tls tls) {
        return HttpClient.newBuilder()
                .version(HttpClient.Version.valueOf(wire.name()))
                .sslContext(tls.context())
                .build();
    }

    private static OkHttpClient okHttp(Tls tls) {
        return new OkHttpClient.Builder()
                .sslSocketFactory(tls.context().getSocketFactory(), tls.trust())
                .build();
    }

    private Caller caller(HttpClient client, boolean ownTimeout) {
        return (origin, order) -> {
            HttpRequest.Builder request = HttpRequest.newBuilder(order.at(origin));
            if (order.kind() != Order.Kind.GET) {
                request.method(order.kind().method, BodyPublishers.ofString(order.body()));
            }
            order.headers().forEach(request::header);
            if (ownTimeout) {
                request.timeout(ATTEMPT_TIMEOUT);
            }
            HttpResponse<String> response = this == JDK_SEND
                    ? client.send(request.build(), BodyHandlers.ofString())
                    : client.sendAsync(request.build(), BodyHandlers.ofString()).get();
            return new Outcome.Answered(
                    order,
                    response.statusCode(),
                    response.body(),
                    response.headers().firstValue("Backend").orElse(""),
                    Wire.valueOf(response.version().name()));
        };
    }

    private static Caller caller(OkHttpClient client) {
        return (origin, order) -> {
            RequestBody body = order.kind() == Order.Kind.GET
                    ? null
                    : RequestBody.create(order.body().getBytes(UTF_8));
            Request request = new Request.Builder()
                    .url(order.at(origin).toString())
                    .headers(Headers.of(order.headers()))
                    .method(order.kind().method, body)
                    .build();
            try (Response response = client.newCall(request).execute()) {
                return new Outcome.Answered(
                        order,
                        response.code(),
                        response.body().string(),
                        response.header("Backend", ""),
                        response.protocol() == Protocol.HTTP_2 ? Wire.HTTP_2 : Wire.HTTP_1_1);
            }
        };
    }
}
