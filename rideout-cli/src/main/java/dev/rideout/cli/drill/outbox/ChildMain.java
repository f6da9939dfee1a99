package dev.rideout.cli.drill.outbox;

import com.sun.net.httpserver.HttpServer;
import dev.rideout.cli.Main;
import dev.rideout.testkit.DatabaseServer;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;

/**
 * The drill's children: {@code receiver PORT FILE}, or the command itself, as {@code relay FILE}. The end of its input
 * halts a child, so it can't outlive even a drill that was killed.
 */
final class ChildMain {
    static final String RECEIVER = "receiver";

    /** Every line in the receiver's file is this long, so that the file's size counts them. */
    static final int LINE_BYTES = 40;

    private ChildMain() {}

    public static void main(String[] arguments) throws IOException {
        var watch = new Thread(ChildMain::haltWithParent, "drill-parent-watch");
        watch.setDaemon(true);
        watch.start();
        if (arguments[0].equals(RECEIVER)) {
            receive(Integer.parseInt(arguments[1]), arguments[2]);
        } else {
            Main.main(arguments);
        }
    }

    private static void haltWithParent() {
        try {
            System.in.transferTo(OutputStream.nullOutputStream());
        } catch (IOException e) {
            System.err.println(e);
        }
        Runtime.getRuntime().halt(1);
    }

    @SuppressWarnings("AddressSelection") // a literal, and the one that the URL names
    private static void receive(int port, String path) throws IOException {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        // Unbuffered: what the kernel has been handed survives a kill.
        var file = new FileOutputStream(path, true);
        HttpServer server = HttpServer.create(new InetSocketAddress(DatabaseServer.HOST, port), 0);
        server.createContext("/", exchange -> {
            try (exchange) {
                exchange.getRequestBody().transferTo(OutputStream.nullOutputStream());
                String id = exchange.getRequestHeaders().getFirst("Idempotency-Key");
                String line = (id + " ".repeat(LINE_BYTES)).substring(0, LINE_BYTES - 1) + "\n";
                file.write(line.getBytes(StandardCharsets.US_ASCII));
                exchange.sendResponseHeaders(204, -1);
            }
        });
        server.start();
        System.out.println("The receiver " + ChildJvm.READY + ".");
    }
}
