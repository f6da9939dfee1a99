package dev.rideout.http.outage;

import static dev.rideout.http.outage.Order.Kind.GENERATED_KEY_POST;
import static dev.rideout.http.outage.Order.Kind.GET;
import static dev.rideout.http.outage.Order.Kind.KEYED_POST;
import static dev.rideout.http.outage.Order.Kind.PUT;
import static dev.rideout.http.outage.Order.Kind.UNKEYED_POST;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rideout.http.RideoutHttp;
import dev.rideout.http.Service;
import dev.rideout.http.outage.Backend.Arrival;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Two balancers with two backends each, and every library on every wire calling them at once. */
class BalancerOutageTest extends Site {
    private static final String BARE = "bare";
    private static final int THREADS_PER_KIND = 2;
    private static final int CALLS_BETWEEN_FAULTS = 12;

    private final SoftAssertions softly = new SoftAssertions();
    private final Map<String, Wire> clients = new HashMap<>();
    private final List<Outcome> outcomes = new ArrayList<>();
    private Backend east1;
    private Backend east2;
    private Backend west1;
    private Zone east;
    private Zone west;
    private Load load;

    @BeforeEach
    void startTraffic() throws Exception {
        east1 = backend("east1");
        east2 = backend("east2");
        west1 = backend("west1");
        Backend west2 = backend("west2");
        east = zone(east1, east2);
        west = zone(west1, west2);
        warmUp(east);
        warmUp(west);
        east.awaitBackends(2);
        west.awaitBackends(2);

        load = own(new Load());
        for (Library library : Library.values()) {
            for (Wire wire : Wire.values()) {
                addClient(library + "-" + wire, library, wire, rideout(), GET, PUT, KEYED_POST, UNKEYED_POST);
            }
            RideoutHttp.Builder generating = rideout().generateKeysFor(Wire.HTTP_2.logicalOrigin());
            addClient(library + "-generating", library, Wire.HTTP_2, generating, GENERATED_KEY_POST);
        }
    }

    @AfterEach
    void report() {
        softly.assertAll();
    }

    @Test
    void ridesOutAKilledBackendAFrozenBackendAndAKilledBalancer() throws Exception {
        addBareClient(Library.JDK_SEND, Wire.HTTP_1_1);
        addBareClient(Library.OKHTTP, Wire.HTTP_2);
        settle("no fault");

        holdOrdersAt(east1);
        east1.kill();
        east.awaitBackends(1);
        assertFelt(settle("killed backend"));

        west1.freeze();
        west.awaitBackends(1);
        List<Outcome> frozen = settle("frozen backend");
        assertFelt(frozen);

        holdOrdersAt(east2);
        east.balancer().kill();
        assertFelt(settle("killed balancer"));

        // Thawed, it journals the requests that waited in its sockets, which a careless retry would have doubled.
        int journaled = west1.arrivals().size();
        west1.thaw();
        west.awaitBackends(2);
        settle("thawed backend");
        assertThat(west1.arrivals()).hasSizeGreaterThan(journaled);

        Map<String, List<Arrival>> arrivals = audit();
        assertThat(frozen)
                .filteredOn(one -> !isBare(one) && one.isTimedOutPut())
                .isNotEmpty()
                .allSatisfy(put -> assertThat(arrivals.getOrDefault(put.order().id(), List.of()))
                        .hasSizeLessThan(2));
        List<String> resent = arrivals.entrySet().stream()
                .filter(entry -> entry.getValue().size() > 1)
                .map(entry -> Order.withId(entry.getKey()).client())
                .toList();
        assertThat(resent)
                .as("clients whose retries reached a backend")
                .containsAll(clients.keySet().stream()
                        .filter(name -> !name.startsWith(BARE))
                        .toList());
    }

    @Test
    void ridesOutABalancerThatStopsGracefully() throws Exception {
        settle("no fault");

        List<Order> held = holdOrdersAt(east1);
        east.balancer().drain();
        await().atMost(Load.PATIENCE).until(east::refusesConnections);
        east1.release();
        settle("drained balancer");

        // HAProxy would go on serving an open HTTP/2 connection, so only its GOAWAY can have made the clients leave.
        int journaled = east1.arrivals().size() + east2.arrivals().size();
        load.awaitCalls(3);
        assertThat(east1.arrivals().size() + east2.arrivals().size()).isEqualTo(journaled);

        audit();
        assertThat(outcomes)
                .as("orders that the balancer finished while it was stopping")
                .anyMatch(outcome -> held.contains(outcome.order())
                        && outcome instanceof Outcome.Answered answer
                        && answer.backend().equals("east1"));
    }

    private void addClient(String name, Library library, Wire wire, RideoutHttp.Builder rideout, Order.Kind... kinds) {
        Service service = Service.at(wire.logicalOrigin())
                .endpoint(east.origin(wire))
                .endpoint(west.origin(wire))
                .build();
        Library.Caller caller = library.through(own(rideout.service(service).build()), wire, tls);
        for (Order.Kind kind : kinds) {
            addThreads(name, wire, kind, order -> caller.call(wire.logicalOrigin(), order));
        }
    }

    /** The control takes the balancers in turn, as it would with both under one DNS name. */
    private void addBareClient(Library library, Wire wire) {
        Library.Caller caller = library.bare(wire, tls);
        addThreads(
                BARE + "-" + library,
                wire,
                PUT,
                order -> caller.call((order.number() % 2 == 0 ? east : west).origin(wire), order));
    }

    private void addThreads(String client, Wire wire, Order.Kind kind, Function<Order, Outcome> call) {
        clients.put(client, wire);
        for (int i = 0; i < THREADS_PER_KIND; i++) {
            load.addThread(client, kind, call);
        }
    }

    /** Returns the orders that a backend has taken and not answered, once they cover each kind and each client. */
    private List<Order> holdOrdersAt(Backend victim) throws IOException {
        int journaled = victim.arrivals().size();
        victim.hold();
        return await().pollInSameThread()
                .pollDelay(Duration.ZERO)
                .atMost(Load.PATIENCE)
                .until(
                        () -> {
                            holdAllForAMoment(victim, journaled);
                            return heldAt(victim, journaled);
                        },
                        this::coversEveryKindAndClient);
    }

    /** Left alone, the clients would steer away from the slow backend until their attempts there had timed out. */
    private void holdAllForAMoment(Backend victim, int victimsJournaled) throws IOException {
        Map<Backend, Integer> others = new HashMap<>();
        for (Backend backend : backends) {
            if (backend.isAlive() && !backend.equals(victim)) {
                others.put(backend, backend.arrivals().size());
                backend.hold();
            }
        }
        await().atMost(Load.PATIENCE).pollInterval(Duration.ofMillis(20)).until(() -> {
            int held = heldAt(victim, victimsJournaled).size();
            for (var other : others.entrySet()) {
                held += heldAt(other.getKey(), other.getValue()).size();
            }
            return held >= load.threads();
        });
        for (Backend backend : others.keySet()) {
            backend.release();
        }
    }

    private static List<Order> heldAt(Backend backend, int skipped) throws IOException {
        return backend.arrivals().stream()
                .skip(skipped)
                .filter(Arrival::held)
                .map(arrival -> Order.withId(arrival.id()))
                .toList();
    }

    private boolean coversEveryKindAndClient(List<Order> orders) {
        return orders.stream().map(Order::kind).distinct().count() == Order.Kind.values().length
                && orders.stream()
                                .filter(Order::isRepeatable)
                                .map(Order::client)
                                .distinct()
                                .count()
                        == clients.size();
    }

    /** Lets the traffic run on, checks that no repeatable order failed, and returns the failures that there were. */
    private List<Outcome> settle(String phase) {
        load.awaitCalls(CALLS_BETWEEN_FAULTS);
        return check(phase);
    }

    private List<Outcome> check(String phase) {
        List<Outcome> ended = load.take();
        outcomes.addAll(ended);
        List<Outcome> failed = ended.stream().filter(one -> !one.succeeded()).toList();
        List<Outcome> ours = failed.stream().filter(one -> !isBare(one)).toList();
        List<Outcome> errors = ours.stream()
                .filter(one -> one.order().isRepeatable() && !one.isTimedOutPut())
                .toList();
        System.out.printf(
                "%s: %d calls; errors: %d repeatable, %d unkeyed, %d bare%n",
                phase, ended.size(), errors.size(), ours.size() - errors.size(), failed.size() - ours.size());
        softly.assertThat(errors).as("errors with %s", phase).isEmpty();
        return failed;
    }

    private void assertFelt(List<Outcome> failed) {
        softly.assertThat(failed).as("errors of the bare clients").anyMatch(BalancerOutageTest::isBare);
    }

    private static boolean isBare(Outcome outcome) {
        return outcome.order().client().startsWith(BARE);
    }

    private Map<String, List<Arrival>> audit() throws Exception {
        load.stop();
        check("the last calls");
        Map<String, List<Arrival>> arrivals = arrivals();
        Map<String, String> ordersByKey = new HashMap<>();
        for (Outcome outcome : outcomes) {
            Order order = outcome.order();
            List<String> keys = arrivals.getOrDefault(order.id(), List.of()).stream()
                    .map(Arrival::key)
                    .toList();
            if (outcome.succeeded()) {
                assertThat(keys).as("arrivals of %s", order).isNotEmpty();
                assertThat(((Outcome.Answered) outcome).wire()).as("%s", order).isEqualTo(clients.get(order.client()));
            }
            if (order.kind() == UNKEYED_POST) {
                assertThat(keys).as("arrivals of %s", order).hasSizeLessThan(2).allMatch(String::isEmpty);
            } else if (order.kind() == KEYED_POST) {
                assertThat(keys).as("keys of %s", order).allMatch(order.headers()::containsValue);
            } else if (order.kind() == GENERATED_KEY_POST && !keys.isEmpty()) {
                assertThat(keys).as("keys of %s", order).doesNotContain("").containsOnly(keys.get(0));
                assertThat(ordersByKey.put(keys.get(0), order.id()))
                        .as("another order with the key of %s", order)
                        .isNull();
            }
        }
        return arrivals;
    }
}
