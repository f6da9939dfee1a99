package dev.rideout.http.outage;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.HaProxy;
import dev.rideout.testkit.Protocol;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** All calls to an origin share one HTTP/2 connection, so a retry is of use only if it gets another. */
class Http2ConnectionTest extends Site {
    private Zone zone;

    @BeforeEach
    void startZone() throws Exception {
        zone = zone(backend("only"));
        warmUp(zone);
    }

    @Test
    void theRetryLeavesAPooledConnectionThatHasGoneSilent() throws Exception {
        List<Callable<Void>> cases = new ArrayList<>();
        for (Library library : Library.values()) {
            FaultProxy network = own(FaultProxy.start("127.0.0.1", zone.tlsPort(), Protocol.OPAQUE));
            Library.Caller caller = library.through(own(rideout().build()), Wire.HTTP_2, tls);
            cases.add(() -> {
                URI origin = Wire.HTTP_2.origin(network.port());
                assertServed(caller.call(origin, new Order(library.name(), Order.Kind.GET, 1)));
                assertThat(network.silenceExisting()).isPositive();
                int connections = network.accepted();

                assertServed(caller.call(origin, new Order(library.name(), Order.Kind.KEYED_POST, 2)));
                assertThat(network.accepted()).as("%s", library).isGreaterThan(connections);

                // This one can't be retried, so it shows that later calls avoid the dead connection too.
                assertServed(caller.call(origin, new Order(library.name(), Order.Kind.UNKEYED_POST, 3)));
                return null;
            });
        }
        ExecutorService threads = Executors.newCachedThreadPool();
        own(threads::shutdownNow);
        for (Future<Void> result : threads.invokeAll(cases)) {
            result.get();
        }
    }

    @Test
    void aStreamThatGoAwayLeftUnprocessedIsSentAgainIfThatIsSafe() throws Exception {
        GoAwayServer leaving = own(new GoAwayServer());
        HaProxy front =
                own(HaProxy.launch(Map.of("site.pem", tls.pem()), address -> """
                global
                    maxconn 100
                listen tls
                    bind %s ssl crt site.pem alpn h2
                    mode tcp
                    timeout connect 5s
                    timeout client 5m
                    timeout server 5m
                    server leaving 127.0.0.1:%d
                """.formatted(address, leaving.port())));
        SoftAssertions softly = new SoftAssertions();
        for (Library library : Library.values()) {
            for (Order.Kind kind :
                    List.of(Order.Kind.GET, Order.Kind.PUT, Order.Kind.KEYED_POST, Order.Kind.UNKEYED_POST)) {
                FaultProxy network = own(FaultProxy.start("127.0.0.1", front.port(), Protocol.OPAQUE));
                int refused = leaving.refused();
                leaving.refuseNext(() -> network.redirect(zone.tlsPort()));
                Order order = new Order(library.name(), kind, 1);

                Outcome outcome = library.through(own(rideout().build()), Wire.HTTP_2, tls)
                        .call(Wire.HTTP_2.origin(network.port()), order);

                assertThat(leaving.refused()).isEqualTo(refused + 1);
                // Neither library tells this from a REFUSED_STREAM, which can follow delivery: see RefusedStreamTest.
                softly.assertThat(outcome).matches(order.isRepeatable() ? Outcome::succeeded : Outcome::failedPlainly);
                softly.assertThat(arrivals().getOrDefault(order.id(), List.of()))
                        .as("%s", order)
                        .hasSize(order.isRepeatable() ? 1 : 0);
            }
        }
        softly.assertAll();
    }

    private void assertServed(Outcome outcome) throws Exception {
        assertThat(outcome).matches(Outcome::succeeded);
        assertThat(((Outcome.Answered) outcome).wire()).isEqualTo(Wire.HTTP_2);
        assertThat(arrivals().get(outcome.order().id())).hasSize(1);
    }
}
