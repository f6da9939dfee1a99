package dev.rideout.shop;

import dev.rideout.Event;
import dev.rideout.Listener;
import jakarta.servlet.Filter;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.util.ReflectionUtils;
import tools.jackson.databind.json.JsonMapper;

/** The whole application on a free port, with a client, and a record of its events and its requests' threads. */
final class RunningShop implements AutoCloseable {
    static final boolean HAS_VIRTUAL_THREADS = Runtime.version().feature() >= 21;

    private final HttpClient client =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final Queue<Event> events = new ConcurrentLinkedQueue<>();
    private final Set<Boolean> threadWasVirtual = ConcurrentHashMap.newKeySet();
    private final ConfigurableApplicationContext context;

    RunningShop(String... settings) {
        Listener listener = events::add;
        Filter filter = (request, response, chain) -> {
            threadWasVirtual.add(onVirtualThread());
            chain.doFilter(request, response);
        };
        context = new SpringApplicationBuilder(ShopApplication.class)
                .properties("server.port=0", "spring.threads.virtual.enabled=" + HAS_VIRTUAL_THREADS)
                .initializers(starting -> {
                    starting.getBeanFactory().registerSingleton("eventRecorder", listener);
                    starting.getBeanFactory().registerSingleton("threadRecorder", filter);
                })
                .run(Stream.of(settings).map(setting -> "--" + setting).toArray(String[]::new));
    }

    private static boolean onVirtualThread() {
        var isVirtual = ReflectionUtils.findMethod(Thread.class, "isVirtual");
        return isVirtual != null && (Boolean) ReflectionUtils.invokeMethod(isVirtual, Thread.currentThread());
    }

    HttpResponse<String> place(UUID id, String item, long cents) throws IOException, InterruptedException {
        String body = JsonMapper.shared().writeValueAsString(Map.of("item", item, "cents", cents));
        return client.send(
                request("/orders/" + id)
                        .header("Content-Type", "application/json")
                        .PUT(BodyPublishers.ofString(body))
                        .build(),
                BodyHandlers.ofString());
    }

    HttpResponse<String> get(String path) throws IOException, InterruptedException {
        return client.send(request(path).build(), BodyHandlers.ofString());
    }

    private HttpRequest.Builder request(String path) {
        String port = context.getEnvironment().getRequiredProperty("local.server.port");
        return HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
                .timeout(Duration.ofMinutes(2));
    }

    <E extends Event> List<E> events(Class<E> type) {
        return events.stream().filter(type::isInstance).map(type::cast).toList();
    }

    Set<Boolean> threadWasVirtual() {
        return threadWasVirtual;
    }

    <T> T bean(Class<T> type) {
        return context.getBean(type);
    }

    @Override
    public void close() {
        context.close();
    }
}
