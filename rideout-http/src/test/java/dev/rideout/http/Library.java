package dev.rideout.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.rideout.http.okhttp.RideoutOkHttp;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.function.UnaryOperator;
import okhttp3.Headers;
import okhttp3.MediaType;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.RequestBody;
import okhttp3.Response;
import okio.BufferedSink;

/** The three ways to send a request, behind one face. */
enum Library {
    JDK_SEND,
    JDK_SEND_ASYNC,
    OKHTTP;

    static final String BODY = "order 7";
    /** A pseudo-method: a PUT whose body can be read only once. */
    static final String STREAM = "STREAM";

    record Answer(int status, String body, UnaryOperator<String> header) {}

    interface Client {
        /** Completing {@code cancel} cancels the call in the library's own way. */
        Answer send(CompletableFuture<?> cancel, String method, URI uri, String... headers) throws Exception;

        default Answer send(String method, URI uri, String... headers) throws Exception {
            return send(new CompletableFuture<>(), method, uri, headers);
        }
    }

    Client client(RideoutHttp rideout) {
        return this == OKHTTP ? okHttp(rideout) : jdk(rideout);
    }

    private Client jdk(RideoutHttp rideout) {
        HttpClient client = rideout.client(HttpClient.newBuilder()
                .sslContext(Loopback.TLS.sslContext())
                .followRedirects(HttpClient.Redirect.NORMAL)
                .build());
        return (cancel, method, uri, headers) -> {
            HttpRequest.Builder request = HttpRequest.newBuilder(uri);
            InputStream once = new ByteArrayInputStream(BODY.getBytes(UTF_8));
            if (method.equals(STREAM)) {
                request.PUT(BodyPublishers.ofInputStream(() -> once));
            } else if (!method.equals("GET")) {
                request.method(method, BodyPublishers.ofString(BODY));
            }
            if (headers.length > 0) {
                request.headers(headers);
            }
            HttpResponse<String> response;
            if (this == JDK_SEND) {
                var unused = cancel.thenRun(Thread.currentThread()::interrupt);
                response = client.send(request.build(), BodyHandlers.ofString());
            } else {
                var call = client.sendAsync(request.build(), BodyHandlers.ofString())
                        .thenApply(derived -> derived);
                var unused = cancel.thenRun(() -> call.cancel(true));
                try {
                    response = call.get();
                } catch (ExecutionException e) {
                    throw (Exception) e.getCause();
                }
            }
            return new Answer(
                    response.statusCode(),
                    response.body(),
                    name -> response.headers().firstValue(name).orElse(null));
        };
    }

    private static Client okHttp(RideoutHttp rideout) {
        OkHttpClient client = RideoutOkHttp.wrap(
                new OkHttpClient.Builder()
                        .sslSocketFactory(Loopback.TLS.sslSocketFactory(), Loopback.TLS.trustManager())
                        .build(),
                rideout);
        return (cancel, method, uri, headers) -> {
            boolean streamed = method.equals(STREAM);
            okhttp3.Call call = client.newCall(new Request.Builder()
                    .url(uri.toString())
                    .headers(Headers.of(headers))
                    .method(streamed ? "PUT" : method, method.equals("GET") ? null : body(streamed))
                    .build());
            var unused = cancel.thenRun(call::cancel);
            try (Response response = call.execute()) {
                return new Answer(response.code(), response.body().string(), response::header);
            }
        };
    }

    private static RequestBody body(boolean oneShot) {
        return new RequestBody() {
            @Override
            public MediaType contentType() {
                return null;
            }

            @Override
            public long contentLength() {
                return BODY.length();
            }

            @Override
            public boolean isOneShot() {
                return oneShot;
            }

            @Override
            public void writeTo(BufferedSink sink) throws IOException {
                sink.writeUtf8(BODY);
            }
        };
    }
}
