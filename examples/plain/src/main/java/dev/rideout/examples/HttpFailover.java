package dev.rideout.examples;

import com.sun.net.httpserver.HttpServer;
import dev.rideout.http.RideoutHttp;
import dev.rideout.http.Service;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.charset.StandardCharsets;

/** One service in two zones. The preferred zone goes away, and the caller notices nothing. */
public final class HttpFailover {
    private HttpFailover() {}

    public static void main(String[] args) throws IOException, InterruptedException {
        HttpServer east = serve("east");
        HttpServer west = serve("west");

        // The name is a logical one, and is never looked up.
        Service catalog = Service.at(URI.create("http://catalog"))
                .endpoint(address(east), "east")
                .endpoint(address(west), "west")
                .preferZone("east")
                .build();
        try (RideoutHttp rideout = RideoutHttp.builder().service(catalog).build()) {
            HttpClient client = rideout.client(HttpClient.newHttpClient());
            HttpRequest request =
                    HttpRequest.newBuilder(URI.create("http://catalog/items")).build();

            System.out.println("Answered by "
                    + client.send(request, BodyHandlers.ofString()).body());
            east.stop(0);
            System.out.println("Stopped east");
            System.out.println("Answered by "
                    + client.send(request, BodyHandlers.ofString()).body());
        } finally {
            east.stop(0);
            west.stop(0);
        }
    }

    private static HttpServer serve(String zone) throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/items", exchange -> {
            try (exchange) {
                exchange.sendResponseHeaders(200, 0);
                exchange.getResponseBody().write(zone.getBytes(StandardCharsets.UTF_8));
            }
        });
        server.start();
        return server;
    }

    private static URI address(HttpServer server) {
        return URI.create("http://127.0.0.1:" + server.getAddress().getPort());
    }
}
