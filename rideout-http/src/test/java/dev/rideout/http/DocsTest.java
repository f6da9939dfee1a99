package dev.rideout.http;

import static dev.rideout.http.Loopback.reply;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.http.okhttp.RideoutOkHttp;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.Response;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class DocsTest {
    @RegisterExtension
    final Loopback loopback = new Loopback();

    @Test
    void wrappedClientsRetry() throws Exception {
        URI uri = loopback.serve(reply(503), reply(200), reply(503), reply(200)).uri();
        HttpRequest request = HttpRequest.newBuilder(uri).build();
        // docs:begin http-wrap
        HttpClient client = RideoutHttp.wrap(HttpClient.newHttpClient());
        HttpResponse<String> response = client.send(request, BodyHandlers.ofString());

        OkHttpClient okHttp = RideoutOkHttp.wrap(new OkHttpClient());
        // docs:end
        assertThat(response.statusCode()).isEqualTo(200);
        try (Response other = okHttp.newCall(
                        new Request.Builder().url(uri.toString()).build())
                .execute()) {
            assertThat(other.code()).isEqualTo(200);
        }
    }

    @Test
    void aServiceFailsOverToTheOtherZone() throws Exception {
        URI east = loopback.refusing();
        URI west = loopback.serve(reply(200)).uri();
        // docs:begin http-service
        Service payments = Service.at(URI.create("http://payments"))
                .endpoint(east, "east")
                .endpoint(west, "west")
                .preferZone("east")
                .healthCheck("/health", Duration.ofSeconds(2))
                .build();
        RideoutHttp rideout = RideoutHttp.builder().service(payments).build();
        HttpClient client = rideout.client(HttpClient.newHttpClient());

        URI receipt = URI.create("http://payments/receipts/42");
        var response = client.send(HttpRequest.newBuilder(receipt).build(), BodyHandlers.ofString());
        // docs:end
        rideout.close();
        assertThat(response.uri()).isEqualTo(west.resolve("/receipts/42"));
    }
}
