package dev.rideout.cli.drill.outbox;

import dev.rideout.testkit.DatabaseServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.BindException;
import java.net.DatagramSocket;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;

/** The broker that needs nothing installed: a webhook in a child JVM, which appends to a file before it answers. */
final class Receiver implements Broker, AutoCloseable {
    private final DatagramSocket claim = claimPort();
    private final Path file;
    private final ChildJvm child;

    Receiver(Folder folder, Waits waits) {
        file = folder.path().resolve("arrivals");
        child = new ChildJvm(
                folder, waits, ChildMain.RECEIVER, Integer.toString(claim.getLocalPort()), file.toString());
    }

    /**
     * The port must stay free while the receiver is dead. So it lies below those of outgoing connections, and is marked
     * as the testkit marks its servers' ports: by holding the UDP port of the same number.
     */
    @SuppressWarnings("AddressSelection") // a literal, and the one that the URL names
    private static DatagramSocket claimPort() {
        for (int attempt = 1; ; attempt++) {
            var address = new InetSocketAddress(
                    DatabaseServer.HOST, ThreadLocalRandom.current().nextInt(10_000, 32_000));
            try (var probe = new ServerSocket()) {
                probe.bind(address);
                return new DatagramSocket(address);
            } catch (IOException e) {
                if (!(e instanceof BindException) || attempt == 100) {
                    throw new UncheckedIOException(e);
                }
            }
        }
    }

    @Override
    public String description() {
        return "a webhook receiver";
    }

    @Override
    public String topic() {
        return "orders";
    }

    @Override
    public Map<String, Object> destination() {
        return Map.of("http", Map.of("url", "http://" + DatabaseServer.HOST + ":" + claim.getLocalPort() + "/"));
    }

    @Override
    public Killable process() {
        return child;
    }

    @Override
    public void freeze() {
        child.signal("STOP");
    }

    @Override
    public void thaw() {
        child.signal("CONT");
    }

    @Override
    public long count() {
        return file.toFile().length() / ChildMain.LINE_BYTES;
    }

    @Override
    public List<String> arrivals() {
        try {
            return Files.readAllLines(file).stream().map(String::strip).toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        try (claim) {
            child.close();
        }
    }
}
