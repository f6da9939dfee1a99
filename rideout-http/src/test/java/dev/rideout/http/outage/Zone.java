package dev.rideout.http.outage;

import static org.awaitility.Awaitility.await;

import dev.rideout.testkit.HaProxy;
import java.io.IOException;
import java.net.BindException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;

/** An HAProxy before some backends. It never retries or redispatches, so whatever is mended, the client mended. */
record Zone(HaProxy balancer, int tlsPort, DatagramSocket claim) implements AutoCloseable {
    static Zone before(List<Backend> backends, Tls tls) throws IOException {
        StringBuilder servers = new StringBuilder();
        for (Backend backend : backends) {
            servers.append("    server s%d 127.0.0.1:%1$d check inter 200ms rise 1 fall 2\n".formatted(backend.port()));
        }
        DatagramSocket claim = claimPort();
        int tlsPort = claim.getLocalPort();
        HaProxy balancer =
                HaProxy.launch(Map.of("site.pem", tls.pem()), address -> """
                global
                    maxconn 400
                    nbthread 1
                defaults
                    mode http
                    retries 0
                    no option redispatch
                    timeout connect 5s
                    timeout check 1s
                    timeout client 5m
                    timeout server 5m
                frontend site
                    bind 127.0.0.1:%d ssl crt site.pem alpn h2,http/1.1
                    bind %s
                    http-request return status 200 content-type text/plain lf-string "%%[nbsrv(pool)]" if { path /up }
                    default_backend pool
                backend pool
                    balance roundrobin
                    retry-on none
                    option httpchk GET /health
                    # A reply is passed on whole: one that breaks while the caller reads it is beyond any retry.
                    http-response wait-for-body time 5m
                %s""".formatted(tlsPort, address, servers));
        return new Zone(balancer, tlsPort, claim);
    }

    /**
     * Below the ephemeral range, or an outgoing connection could take the port while the balancer is down. The UDP port
     * of the same number keeps the testkit's servers off it.
     */
    private static DatagramSocket claimPort() throws IOException {
        for (int attempt = 1; ; attempt++) {
            int candidate = ThreadLocalRandom.current().nextInt(10_000, 32_000);
            try (ServerSocket probe = new ServerSocket(candidate, 1, InetAddress.getLoopbackAddress())) {
                return new DatagramSocket(probe.getLocalSocketAddress());
            } catch (BindException e) {
                if (attempt == 100) {
                    throw e;
                }
            }
        }
    }

    URI origin(Wire wire) {
        return wire.origin(wire == Wire.HTTP_2 ? tlsPort : balancer.port());
    }

    boolean refusesConnections() throws IOException {
        try (Socket probe = new Socket(InetAddress.getLoopbackAddress(), tlsPort)) {
            return false;
        } catch (SocketException refused) {
            return true;
        }
    }

    /** Waits until the balancer's own checks find so many backends up. */
    void awaitBackends(int count) {
        HttpClient client =
                HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
        HttpRequest request =
                HttpRequest.newBuilder(origin(Wire.HTTP_1_1).resolve("/up")).build();
        await().atMost(Duration.ofSeconds(60))
                .until(() -> client.send(request, BodyHandlers.ofString()).body(), Integer.toString(count)::equals);
    }

    @Override
    public void close() {
        balancer.close();
        claim.close();
    }
}
