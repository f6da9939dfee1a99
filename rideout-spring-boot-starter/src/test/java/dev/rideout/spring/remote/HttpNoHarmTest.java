package dev.rideout.spring.remote;

import static dev.rideout.spring.remote.Apps.client;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Method;
import java.net.InetAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpTimeoutException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.springframework.boot.http.client.ClientHttpRequestFactoryBuilder;
import org.springframework.boot.http.client.JdkClientHttpRequestFactoryBuilder;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.http.HttpMethod;
import org.springframework.http.ResponseEntity;
import org.springframework.http.StreamingHttpOutputMessage;
import org.springframework.util.ReflectionUtils;
import org.springframework.web.client.ResourceAccessException;
import org.springframework.web.client.RestClient;
import org.springframework.web.client.RestClientResponseException;

/** Makes the same calls to a healthy server with and without Rideout, under a deadline shorter than the slow ones. */
class HttpNoHarmTest {
    private record Call(HttpMethod method, String path, Function<Upstream, Object> body) {
        static Call of(HttpMethod method, String path, String body) {
            return new Call(method, path, upstream -> body);
        }
    }

    @Test
    void withNoTimeoutSet() {
        assertAlike(
                Apps.runner(),
                List.of("204", "200", "200", "200", "200", "404", "412", "500", "503"),
                Call.of(HttpMethod.POST, "/slow", "x"),
                Call.of(HttpMethod.PUT, "/large/200", "0123456789".repeat(RequestBody.MOST_BYTES / 4)),
                new Call(HttpMethod.POST, "/live/200", HttpNoHarmTest::liveUpload),
                Call.of(HttpMethod.PUT, "/307,200", "x"),
                Call.of(HttpMethod.GET, "/302,200", ""),
                Call.of(HttpMethod.DELETE, "/404", ""),
                Call.of(HttpMethod.PUT, "/412", "x"),
                Call.of(HttpMethod.GET, "/500", ""),
                Call.of(HttpMethod.POST, "/503", "x"));
    }

    @Test
    void withAReadTimeout() {
        assertAlike(
                Apps.runner().withPropertyValues(client("read-timeout=1500ms")),
                List.of("204", "failed with a timeout"),
                Call.of(HttpMethod.GET, "/slow", ""),
                Call.of(HttpMethod.PUT, "/hang", "x"));
    }

    @Test
    @EnabledForJreRange(minVersion = 21)
    @EnabledOnOs(OS.LINUX)
    void aLocalAddressHolds() throws Exception {
        InetAddress local = InetAddress.getByName("127.0.0.2");
        Method localAddress = HttpClient.Builder.class.getMethod("localAddress", InetAddress.class);
        Apps.runner()
                .withBean(
                        JdkClientHttpRequestFactoryBuilder.class,
                        () -> ClientHttpRequestFactoryBuilder.jdk()
                                .withHttpClientCustomizer(
                                        client -> ReflectionUtils.invokeMethod(localAddress, client, local)))
                .run(context -> {
                    try (Upstream upstream = new Upstream()) {
                        RestClient rest =
                                context.getBean(RestClient.Builder.class).build();
                        assertThat(send(rest, upstream, Call.of(HttpMethod.PUT, "/drop,200", "x")))
                                .isEqualTo("200 ok");
                        assertThat(upstream.callers).containsExactly(local);
                    }
                });
    }

    /** Its writer goes on only once the server has the start of the request. */
    private static StreamingHttpOutputMessage.Body liveUpload(Upstream upstream) {
        return out -> {
            out.write("first, ".getBytes(UTF_8));
            out.flush();
            upstream.liveUploadBegan.orTimeout(10, TimeUnit.SECONDS).join();
            out.write("second".repeat(10_000).getBytes(UTF_8));
        };
    }

    private static void assertAlike(ApplicationContextRunner runner, List<String> bareResults, Call... calls) {
        List<String> bare = run(runner.withPropertyValues("rideout.enabled=false"), calls);
        assertThat(bare)
                .zipSatisfy(bareResults, (result, start) -> assertThat(result).startsWith(start));
        assertThat(run(runner.withPropertyValues("rideout.http.deadline=200ms"), calls))
                .isEqualTo(bare);
    }

    private static List<String> run(ApplicationContextRunner runner, Call... calls) {
        List<String> results = new ArrayList<>();
        runner.run(context -> {
            RestClient rest = context.getBean(RestClient.Builder.class).build();
            try (Upstream upstream = new Upstream()) {
                for (Call call : calls) {
                    results.add(send(rest, upstream, call) + ", and the server got "
                            + upstream.received(call.path()).stream()
                                    .map(Object::hashCode)
                                    .toList());
                }
            }
        });
        return results;
    }

    private static String send(RestClient rest, Upstream upstream, Call call) {
        RestClient.RequestBodySpec request = rest.method(call.method()).uri(URI.create(upstream.url(call.path())));
        Object body = call.body().apply(upstream);
        if (body instanceof StreamingHttpOutputMessage.Body streamed) {
            request.body(streamed);
        } else if (!body.equals("")) {
            request.body(body);
        }
        try {
            ResponseEntity<String> response = request.retrieve().toEntity(String.class);
            return response.getStatusCode().value() + " " + response.getBody();
        } catch (RestClientResponseException e) {
            return e.getStatusCode().value() + " " + e.getClass() + " " + e.getResponseBodyAsString();
        } catch (ResourceAccessException e) {
            return "failed with " + (e.contains(HttpTimeoutException.class) ? "a timeout" : e.getCause());
        }
    }
}
