package dev.rideout.http.outage;

import static org.awaitility.Awaitility.await;

import dev.rideout.http.RideoutHttp;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** Gives a test its servers and clients, and ends them after it. */
abstract class Site {
    private final Deque<AutoCloseable> owned = new ArrayDeque<>();
    final List<Backend> backends = new ArrayList<>();

    @TempDir
    Path folder;

    Tls tls;

    @BeforeEach
    final void createCertificate() throws Exception {
        tls = Tls.create(folder);
    }

    @AfterEach
    final void closeAll() throws Exception {
        while (!owned.isEmpty()) {
            owned.pop().close();
        }
    }

    final <T extends AutoCloseable> T own(T resource) {
        owned.push(resource);
        return resource;
    }

    final Backend backend(String name) throws Exception {
        Backend backend = own(new Backend(name, folder));
        backends.add(backend);
        return backend;
    }

    final Zone zone(Backend... members) throws IOException {
        return own(Zone.before(List.of(members), tls));
    }

    static RideoutHttp.Builder rideout() {
        return RideoutHttp.builder().policy(Library.POLICY);
    }

    /** Takes both libraries through their first handshake, which in a cold JVM can outlast an attempt's timeout. */
    final void warmUp(Zone zone) {
        for (Library library : List.of(Library.JDK_SEND, Library.OKHTTP)) {
            Library.Caller caller = library.bare(Wire.HTTP_2, tls);
            await().atMost(Load.PATIENCE)
                    .until(() -> caller.call(zone.origin(Wire.HTTP_2), new Order("warm", Order.Kind.PUT, 0))
                            .succeeded());
        }
    }

    /** What reached any backend, by the order's id. */
    final Map<String, List<Backend.Arrival>> arrivals() throws IOException {
        List<Backend.Arrival> all = new ArrayList<>();
        for (Backend backend : backends) {
            all.addAll(backend.arrivals());
        }
        return all.stream().collect(Collectors.groupingBy(Backend.Arrival::id));
    }
}
