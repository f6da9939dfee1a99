package dev.rideout.cli.monitor;

import com.sun.net.httpserver.HttpServer;
import dev.rideout.Circuits;
import dev.rideout.Listener;
import dev.rideout.cli.command.UsageException;
import dev.rideout.micrometer.OutboxMeters;
import dev.rideout.micrometer.RideoutMeters;
import dev.rideout.outbox.Outbox;
import dev.rideout.outbox.Relay;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A relay's meters and circuits, and the server that shows them. It is up before the database is. */
public final class Monitor implements AutoCloseable {
    private static final int THREADS = 8;
    private static final int MOST_CONNECTIONS = 64;

    private final PrometheusMeterRegistry registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    private final Circuits circuits = new Circuits();
    private final List<HttpServer> servers = new ArrayList<>();
    private final ThreadPoolExecutor threads = new ThreadPoolExecutor(
            THREADS, THREADS, 1, TimeUnit.MINUTES, new ArrayBlockingQueue<>(2 * MOST_CONNECTIONS), work -> {
                var thread = new Thread(work, "rideout-monitor");
                thread.setDaemon(true);
                return thread;
            });
    private volatile @Nullable OutboxMeters outboxMeters;

    private Monitor() {}

    /** The JDK's server takes its limits only from system properties, once for the process. Times are in seconds. */
    public static void limitServers() {
        Map.of(
                        "jdk.httpserver.maxConnections", String.valueOf(MOST_CONNECTIONS),
                        "sun.net.httpserver.maxReqTime", "5",
                        "sun.net.httpserver.maxRspTime", "15",
                        "sun.net.httpserver.maxReqHeaderSize", "16384")
                .forEach(System.getProperties()::putIfAbsent);
    }

    /** Only a port that the file asked for is worth failing the relay. */
    public static Monitor start(MonitorEntry entry, Consumer<String> info, Consumer<String> warn) {
        var monitor = new Monitor();
        Gauge.builder("rideout.relay.running", () -> monitor.isRunning() ? 1 : 0)
                .description("0 while the relay waits for its database at the start, then 1")
                .register(monitor.registry);
        try {
            monitor.listen(entry, warn);
            String host = entry.host().contains(":") ? "[" + entry.host() + "]" : entry.host();
            info.accept("Metrics and health are at http://" + host + ":" + monitor.port() + "/metrics and /health.");
        } catch (IOException e) {
            if (!entry.equals(MonitorEntry.DEFAULT)) {
                monitor.close();
                throw new UsageException("monitor: Cannot listen on " + entry, e);
            }
            warn.accept("There are no metrics, since no port can be opened: " + e.getMessage());
        }
        return monitor;
    }

    /** For the database and the relay. */
    public List<Listener> listeners() {
        return List.of(RideoutMeters.of(registry), circuits);
    }

    /** The relay has started. */
    public void watch(String schema, Outbox outbox, Relay relay) {
        outboxMeters = OutboxMeters.of(registry, schema, outbox).watch(relay);
    }

    @Override
    public void close() {
        stopServers();
        threads.shutdownNow();
        OutboxMeters meters = outboxMeters;
        if (meters != null) {
            meters.close();
        }
    }

    private boolean isRunning() {
        return outboxMeters != null;
    }

    private int port() {
        return servers.get(0).getAddress().getPort();
    }

    private void listen(MonitorEntry entry, Consumer<String> warn) throws IOException {
        try {
            listen(entry, entry.port().orElse(MonitorEntry.USUAL_PORT));
        } catch (IOException e) {
            if (entry.port().isPresent()) {
                throw e;
            }
            listen(entry, 0);
            warn.accept("Port " + MonitorEntry.USUAL_PORT + " is taken, so this relay has " + port()
                    + ". Set monitor.port to give it one that stays.");
        }
    }

    private void listen(MonitorEntry entry, int port) throws IOException {
        InetAddress host = InetAddress.getAllByName(entry.host())[0];
        InetAddress loopback = InetAddress.getAllByName(MonitorEntry.LOOPBACK)[0];
        var pages = new Pages(
                registry::scrape, circuits, this::isRunning, new Access(entry.token()), host.isLoopbackAddress());
        try {
            serve(new InetSocketAddress(host, port), pages);
            if (!host.isAnyLocalAddress() && !host.equals(loopback)) {
                // Circuits are controlled there and nowhere else.
                serve(new InetSocketAddress(loopback, port()), pages);
            }
        } catch (IOException e) {
            stopServers();
            throw e;
        }
    }

    private void serve(InetSocketAddress address, Pages pages) throws IOException {
        HttpServer server = HttpServer.create(address, MOST_CONNECTIONS);
        server.createContext("/", pages);
        server.setExecutor(threads);
        server.start();
        servers.add(server);
    }

    private void stopServers() {
        servers.forEach(server -> server.stop(0));
        servers.clear();
    }
}
