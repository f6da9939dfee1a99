package dev.rideout.http.jdk;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Proxy;
import java.net.ProxySelector;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.Arrays;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;

/**
 * Carries a client's {@code localAddress} over to its copies. The JDK has had that setting since 19, and has no getter
 * for it, so the client is made to connect to a loopback port of our own, which shows the address that it binds to.
 */
final class LocalAddress {
    private static final boolean CAN_BE_SET = Runtime.version().feature() >= 19;
    private static final int PATIENCE_MILLIS = 3000;

    private LocalAddress() {}

    /** Returns false if the address can't be learnt, in which case no copy can stand in for the client. */
    static boolean copy(HttpClient from, HttpClient.Builder to) {
        if (!CAN_BE_SET) {
            return true;
        }
        try (ServerSocket listener = new ServerSocket(0, 1, InetAddress.getByAddress(new byte[] {127, 0, 0, 1}))) {
            URI uri = URI.create("http://127.0.0.1:" + listener.getLocalPort() + "/" + UUID.randomUUID());
            if (usesProxy(from, uri)) {
                return false;
            }
            InetAddress source = observe(from, uri, listener);
            if (!source.equals(listener.getInetAddress())) {
                HttpClient.Builder.class
                        .getMethod("localAddress", InetAddress.class)
                        .invoke(to, source);
            }
            return true;
        } catch (IOException | ReflectiveOperationException | RuntimeException e) {
            // The client's address may have no route to loopback, or its executor or proxy selector may refuse.
            return false;
        }
    }

    private static boolean usesProxy(HttpClient client, URI uri) {
        ProxySelector selector = client.proxy().orElseGet(ProxySelector::getDefault);
        return selector != null && selector.select(uri).stream().anyMatch(proxy -> proxy.type() != Proxy.Type.DIRECT);
    }

    private static InetAddress observe(HttpClient client, URI uri, ServerSocket listener) throws IOException {
        // The request gets no answer, and the JDK would send a GET a second time.
        HttpRequest request = HttpRequest.newBuilder(uri)
                .version(HttpClient.Version.HTTP_1_1)
                .POST(BodyPublishers.noBody())
                .build();
        CompletableFuture<?> call = client.sendAsync(request, BodyHandlers.discarding());
        var unused = call.whenComplete((response, failure) -> stopWaiting(listener));
        listener.setSoTimeout(PATIENCE_MILLIS);
        try (Socket connection = listener.accept()) {
            connection.setSoTimeout(PATIENCE_MILLIS);
            byte[] expected = ("POST " + uri.getPath()).getBytes(US_ASCII);
            if (!Arrays.equals(connection.getInputStream().readNBytes(expected.length), expected)) {
                throw new IOException("The connection is not the client's");
            }
            return connection.getInetAddress();
        } finally {
            call.cancel(true);
        }
    }

    private static void stopWaiting(ServerSocket listener) {
        try {
            listener.close();
        } catch (IOException expected) {
            // The wait then ends at its timeout.
        }
    }
}
