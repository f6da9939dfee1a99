package dev.rideout.testkit.child;

import dev.rideout.testkit.DatabaseServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.BindException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.ThreadLocalRandom;

/** Loopback ports that stay a server's while it is down, as in {@code Ports.claim().getLocalPort()}. */
public final class Ports {
    private Ports() {}

    /**
     * A server that is down leaves its port free. So the port lies below those of outgoing connections, and other claims,
     * in any process, are kept off it by the UDP port of the same number, which is held until the result is closed.
     */
    public static DatagramSocket claim() {
        for (int attempt = 1; ; attempt++) {
            int port = ThreadLocalRandom.current().nextInt(10_000, 32_000);
            try {
                new ServerSocket(port, 1, loopback()).close();
                return new DatagramSocket(port, loopback());
            } catch (IOException e) {
                if (!(e instanceof BindException) || attempt == 100) {
                    throw new UncheckedIOException(e);
                }
            }
        }
    }

    @SuppressWarnings("AddressSelection") // a literal, and the one that URLs name
    public static InetAddress loopback() throws IOException {
        return InetAddress.getByName(DatabaseServer.HOST);
    }
}
