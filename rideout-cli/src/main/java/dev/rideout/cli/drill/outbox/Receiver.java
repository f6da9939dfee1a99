package dev.rideout.cli.drill.outbox;

import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.child.Ports;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.DatagramSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** The broker that needs nothing installed: a webhook in a child JVM, which appends to a file before it answers. */
final class Receiver implements Broker, AutoCloseable {
    private final DatagramSocket claim = Ports.claim();
    private final Path file;
    private final ChildJvm child;

    Receiver(Folder folder, Waits waits) {
        file = folder.path().resolve("arrivals");
        child = new ChildJvm(
                folder, waits, ChildMain.RECEIVER, Integer.toString(claim.getLocalPort()), file.toString());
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
