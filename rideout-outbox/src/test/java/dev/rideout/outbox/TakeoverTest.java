package dev.rideout.outbox;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Event;
import dev.rideout.jdbc.Database;
import dev.rideout.jdbc.RideoutConnection;
import dev.rideout.testkit.Fault;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.RequestMatcher;
import java.sql.Connection;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Several relays, and relays that lose their database. */
@ParameterizedClass
@EnumSource(Vendor.class)
class TakeoverTest extends OutboxFixture {
    private static final int KEYS = 64;

    @Parameter
    Vendor vendor;

    private final Arrivals arrivals = new Arrivals();

    @Override
    Vendor vendor() {
        return vendor;
    }

    @Test
    void aSecondRelayGetsAShareAndNothingIsSentTwice() throws Exception {
        Set<Integer> working = ConcurrentHashMap.newKeySet();
        Semaphore pace = new Semaphore(0);
        add(Arrivals.numbered(0, 4000, KEYS));
        for (int relay : List.of(1, 2)) {
            Subscription subscription = Subscription.handler("d", delivery -> {
                working.add(relay);
                pace.acquire();
                arrivals.handle(delivery);
            });
            // The lease outlasts any stall of a busy machine, so that only a handover moves a lane.
            closeLater(relay(outbox, subscription).lease(Duration.ofSeconds(4)).start());
            eventually(() -> {
                pace.release();
                return working.contains(relay);
            });
        }
        pace.release(10_000);

        awaitDrained("d");
        arrivals.assertCompleteAndOrdered(4000, KEYS);
        assertThat(arrivals.size()).isEqualTo(4000);
    }

    @Test
    void aRelayThatIsCutOffIsTakenOverAndDoesNoHarmWhenItWakes() throws Exception {
        FaultProxy proxy = proxy();
        Database cutOff = database(server.url(proxy));
        CountDownLatch frozen = new CountDownLatch(1);
        AtomicInteger stale = new AtomicInteger();
        Relay first = closeLater(relay(outbox(cutOff), Subscription.handler("d", delivery -> {
                    stale.incrementAndGet();
                    frozen.await();
                    if (delivery.text().equals("0")) {
                        throw new PermanentFailureException("judged too late");
                    }
                    arrivals.handle(delivery);
                }))
                .lease(Duration.ofMillis(400))
                .start());
        add(Arrivals.numbered(0, 400, 8));
        eventually(() -> stale.get() == 8);
        proxy.refuse();
        assertThat(proxy.resetAll()).isPositive();

        // The second relay has the first message in hand when the first one's verdict on it comes in.
        CountDownLatch judged = new CountDownLatch(1);
        start(Subscription.handler("d", delivery -> {
            if (delivery.text().equals("0")) {
                judged.await();
            }
            arrivals.handle(delivery);
        }));
        arrivals.awaitSize(350);
        frozen.countDown();
        arrivals.awaitSize(357);
        assertThat(stale).as("sent after its lease was over").hasValue(8);
        proxy.heal();
        eventually(() -> outbox.status().of("d").relays() == 2);
        first.close();
        judged.countDown();

        awaitDrained("d");
        arrivals.assertCompleteAndOrdered(400, 8);
        assertThat(outbox.deadLetters().list(1)).isEmpty();
    }

    @Test
    void aDatabaseCrashRepeatsNoMoreThanWasInFlight() throws Exception {
        Semaphore pace = new Semaphore(300);
        AtomicInteger begun = new AtomicInteger();
        add(Arrivals.numbered(0, 1000, KEYS));
        start(Subscription.handler("d", delivery -> {
                    begun.incrementAndGet();
                    pace.acquire();
                    arrivals.handle(delivery);
                })
                .maxInFlight(40));
        eventually(() -> begun.get() > 300);

        try (Connection connection = db.dataSource().getConnection()) {
            connection.unwrap(RideoutConnection.class).addListener(events::add);
        }

        server.kill();
        pace.release(10_000);
        eventually(() -> eventsOf(Event.ProbeFailed.class).size() >= 3);
        assertThat(arrivals.size()).as("sent while nothing could be stored").isLessThanOrEqualTo(340);
        server.start();

        awaitDrained("d");
        arrivals.assertCompleteAndOrdered(1000, KEYS);
        assertThat(arrivals.size()).isLessThanOrEqualTo(1040);
        assertThat(eventsOf(Event.Parked.class)).isEmpty();
    }

    @Test
    void commitsThatLoseTheirRepliesUnderAPlainDriverLoseNoMessage() throws Exception {
        FaultProxy proxy = proxy();
        Outbox plain = Outbox.builder(plain(server.url(proxy))).schema(schema).open();
        Subscription subscription = Subscription.handler("d", arrivals).maxInFlight(40);
        closeLater(relay(plain, subscription).lease(Duration.ofMillis(800)).start());
        AtomicInteger commits = new AtomicInteger();
        Fault lost = proxy.dropReply(
                request -> RequestMatcher.commit().matches(request) && commits.incrementAndGet() % 4 == 0, 8);

        add(Arrivals.numbered(0, 1000, KEYS));

        awaitDrained("d");
        assertThat(lost.fired()).isEqualTo(8);
        arrivals.assertCompleteAndOrdered(1000, KEYS);
    }
}
