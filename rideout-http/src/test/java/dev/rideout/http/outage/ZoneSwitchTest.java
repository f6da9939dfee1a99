package dev.rideout.http.outage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rideout.http.Service;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class ZoneSwitchTest extends Site {
    private static final Duration SLOW_START = Duration.ofSeconds(4);
    private static final Wire WIRE = Wire.HTTP_2;

    private final List<Outcome> outcomes = new ArrayList<>();

    @Test
    void trafficLeavesADeadZoneAndReturnsGradually() throws Exception {
        Backend nearBackend = backend("near");
        Backend farBackend = backend("far");
        Zone near = zone(nearBackend);
        Zone far = zone(farBackend);
        warmUp(near);
        warmUp(far);
        Load load = own(new Load());
        for (Library library : Library.values()) {
            Service service = Service.at(WIRE.logicalOrigin())
                    .endpoint(near.origin(WIRE), "near")
                    .endpoint(far.origin(WIRE), "far")
                    .preferZone("near")
                    .healthCheck("/health", Duration.ofMillis(500))
                    .slowStart(SLOW_START)
                    .build();
            Library.Caller caller =
                    library.through(own(rideout().service(service).build()), WIRE, tls);
            for (int i = 0; i < 4; i++) {
                load.addThread(
                        library.name(), Order.Kind.KEYED_POST, order -> caller.call(WIRE.logicalOrigin(), order));
            }
        }
        awaitOnly("near", load);

        near.balancer().kill();
        awaitOnly("far", load);

        int restart = outcomes.size();
        near.balancer().start();
        awaitOnly("near", load);
        load.stop();
        outcomes.addAll(load.take());

        assertThat(outcomes).filteredOn(outcome -> !outcome.succeeded()).isEmpty();
        for (Library library : Library.values()) {
            List<String> served = backends(outcomes.subList(restart, outcomes.size()), library);
            // A switch all at once would leave the far zone no more than the four calls that were under way.
            assertThat(served.subList(served.indexOf("near"), served.size()))
                    .as("%s, from the near zone's first answer on", library)
                    .filteredOn("far"::equals)
                    .hasSizeGreaterThan(8);
        }
    }

    /** Waits until this backend has given every library its last 40 answers. */
    private void awaitOnly(String backend, Load load) {
        await().atMost(Load.PATIENCE).untilAsserted(() -> {
            outcomes.addAll(load.take());
            for (Library library : Library.values()) {
                List<String> served = backends(outcomes, library);
                assertThat(served).hasSizeGreaterThan(40);
                assertThat(served.subList(served.size() - 40, served.size()))
                        .as("%s", library)
                        .containsOnly(backend);
            }
        });
    }

    private static List<String> backends(List<Outcome> outcomes, Library library) {
        return outcomes.stream()
                .filter(outcome -> outcome.order().client().equals(library.name()))
                .map(outcome -> outcome instanceof Outcome.Answered answer ? answer.backend() : outcome.toString())
                .toList();
    }
}
