package dev.rideout.http;

import static dev.rideout.http.Loopback.hangUp;
import static dev.rideout.http.Loopback.reply;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.rideout.http.Loopback.Server;
import dev.rideout.http.okhttp.RideoutOkHttp;
import java.io.IOException;
import okhttp3.MediaType;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.RequestBody;
import okhttp3.Response;
import okio.Buffer;
import okio.BufferedSink;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What only OkHttp has. */
class OkHttpTest {
    @RegisterExtension
    final Loopback loopback = new Loopback();

    private final OkHttpClient client = RideoutOkHttp.wrap(new OkHttpClient());

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aDerivedClientDoesNotRepeatAPost(boolean withoutNetworkInterceptors) throws Exception {
        Server server = loopback.serve(hangUp());
        OkHttpClient.Builder derived = client.newBuilder().addInterceptor(chain -> chain.proceed(post(server)));
        if (withoutNetworkInterceptors) {
            derived.networkInterceptors().clear();
        }
        assertThatIOException().isThrownBy(derived.build().newCall(post(server))::execute);
        assertThat(server.seen()).hasSize(1);
    }

    private static Request post(Server server) {
        return new Request.Builder()
                .url(server.uri().toString())
                .post(RequestBody.create(new byte[1]))
                .build();
    }

    @Test
    void aStreamThatDoesNotSayItIsOneShotIsNotSentAgainEmpty() throws Exception {
        Server server = loopback.serve(reply(503), reply(200));
        Buffer stream = new Buffer().writeUtf8("data");
        RequestBody body = new RequestBody() {
            @Override
            public MediaType contentType() {
                return null;
            }

            @Override
            public void writeTo(BufferedSink sink) throws IOException {
                sink.writeAll(stream);
            }
        };
        try (Response response = client.newCall(new Request.Builder()
                        .url(server.uri().toString())
                        .put(body)
                        .build())
                .execute()) {
            assertThat(response.code()).isEqualTo(503);
        }
        assertThat(server.seen()).hasSize(1);
    }
}
