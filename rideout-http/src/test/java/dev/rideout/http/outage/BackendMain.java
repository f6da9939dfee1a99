package dev.rideout.http.outage;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Objects;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;

/** The program of a {@link Backend}. Its arguments are its name, its journal, and the file that makes it hold replies. */
final class BackendMain {
    private BackendMain() {}

    public static void main(String[] args) throws IOException {
        OutputStream journal = new FileOutputStream(args[1], true);
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 512);
        server.setExecutor(Executors.newCachedThreadPool());
        server.createContext("/health", exchange -> reply(exchange, "up"));
        server.createContext("/orders/", exchange -> serve(exchange, args[0], journal, Path.of(args[2])));
        server.start();
        System.out.println(server.getAddress().getPort());

        // The pipe closes when the test's JVM ends, however it ends.
        System.in.transferTo(OutputStream.nullOutputStream());
        System.exit(0);
    }

    private static void serve(HttpExchange exchange, String name, OutputStream journal, Path hold) throws IOException {
        String id = exchange.getRequestURI().getPath().substring("/orders/".length());
        String key = Objects.requireNonNullElse(exchange.getRequestHeaders().getFirst("Idempotency-Key"), "");
        String held = current(hold);
        // One unbuffered append, before anything else: the kernel keeps it whatever becomes of this process.
        journal.write((id + "\t" + key + "\t" + !held.isEmpty() + "\n").getBytes(UTF_8));

        String body = new String(exchange.getRequestBody().readAllBytes(), UTF_8);
        while (!held.isEmpty() && held.equals(current(hold))) {
            LockSupport.parkNanos(50_000_000);
        }
        exchange.getResponseHeaders().set("Backend", name);
        reply(exchange, id + ":" + body);
    }

    /** What names the present hold, so that a request which slept through a release doesn't wait for the next. */
    private static String current(Path hold) throws IOException {
        try {
            return Files.readString(hold);
        } catch (NoSuchFileException none) {
            return "";
        }
    }

    private static void reply(HttpExchange exchange, String text) throws IOException {
        try (exchange) {
            byte[] bytes = text.getBytes(UTF_8);
            exchange.sendResponseHeaders(200, bytes.length);
            exchange.getResponseBody().write(bytes);
        }
    }
}
