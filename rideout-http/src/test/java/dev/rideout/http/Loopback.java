package dev.rideout.http;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import mockwebserver3.Dispatcher;
import mockwebserver3.MockResponse;
import mockwebserver3.MockWebServer;
import mockwebserver3.RecordedRequest;
import mockwebserver3.SocketEffect;
import okhttp3.tls.HandshakeCertificates;
import okhttp3.tls.HeldCertificate;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Real servers on loopback that answer from a script, and end with the test. */
public final class Loopback implements AfterEachCallback {
    private static final HeldCertificate CERTIFICATE =
            new HeldCertificate.Builder().addSubjectAlternativeName("127.0.0.1").build();
    static final HandshakeCertificates TLS = new HandshakeCertificates.Builder()
            .heldCertificate(CERTIFICATE)
            .addTrustedCertificate(CERTIFICATE.certificate())
            .build();

    /** A server's address, and the requests that it has read. */
    public record Server(URI uri, List<RecordedRequest> seen) {}

    private final List<AutoCloseable> open = new ArrayList<>();

    public static MockResponse.Builder reply(int status) {
        return new MockResponse.Builder().code(status);
    }

    static MockResponse.Builder redirect(int status, Object location) {
        return reply(status).addHeader("Location", location);
    }

    static MockResponse.Builder hangUp() {
        return reply(200).onResponseStart(SocketEffect.ShutdownConnection.INSTANCE);
    }

    static MockResponse.Builder silence() {
        return reply(200).onResponseStart(SocketEffect.Stall.INSTANCE);
    }

    /** HTTP/1.1. The last reply repeats. */
    public Server serve(MockResponse.Builder... replies) throws IOException {
        return serve(false, replies);
    }

    /** HTTP/2 over TLS, if asked. */
    Server serve(boolean http2, MockResponse.Builder... replies) throws IOException {
        MockWebServer server = new MockWebServer();
        List<RecordedRequest> seen = new CopyOnWriteArrayList<>();
        AtomicInteger next = new AtomicInteger();
        server.setDispatcher(new Dispatcher() {
            @Override
            public MockResponse dispatch(RecordedRequest request) {
                seen.add(request);
                return replies[Math.min(next.getAndIncrement(), replies.length - 1)].build();
            }
        });
        if (http2) {
            server.useHttps(TLS.sslSocketFactory());
        }
        server.start(InetAddress.getLoopbackAddress(), 0);
        open.add(server);
        return new Server(URI.create((http2 ? "https" : "http") + "://127.0.0.1:" + server.getPort()), seen);
    }

    /** A port that refuses connections, held so that nobody else gets it. */
    public URI refusing() throws IOException {
        Socket socket = new Socket();
        open.add(socket);
        socket.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        return URI.create("http://127.0.0.1:" + socket.getLocalPort());
    }

    @Override
    public void afterEach(ExtensionContext context) throws Exception {
        for (AutoCloseable each : open) {
            each.close();
        }
    }
}
