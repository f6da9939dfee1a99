package dev.rideout.micrometer;

import static dev.rideout.micrometer.Readings.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.rideout.outbox.Message;
import dev.rideout.outbox.Outbox;
import dev.rideout.outbox.PermanentFailureException;
import dev.rideout.outbox.Relay;
import dev.rideout.outbox.Status;
import dev.rideout.outbox.Subscription;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.h2.jdbcx.JdbcDataSource;
import org.junit.jupiter.api.Test;

class OutboxMetersTest {
    private final MeterRegistry registry = new SimpleMeterRegistry();
    private final Readings read = new Readings(registry);
    private final AtomicLong now = new AtomicLong();
    private final AtomicInteger queries = new AtomicInteger();
    private volatile Callable<Status> database = () -> status(1, 5);

    @Test
    void deliveriesAreCountedApartFromDeadLetters() throws Exception {
        var source = new JdbcDataSource();
        source.setURL("jdbc:h2:mem:meters");
        try (Connection connection = source.getConnection()) {
            Outbox outbox = Outbox.open(source);
            connection.setAutoCommit(false);
            outbox.add(connection, List.of(order("good"), order("bad"), order("stuck")));
            connection.commit();
            Subscription mail = Subscription.handler("mail", delivery -> {
                if (delivery.text().equals("bad")) {
                    throw new PermanentFailureException("no");
                }
            });

            // docs:begin outbox-meters
            Relay relay = Relay.builder(outbox)
                    .add(mail)
                    .listener(RideoutMeters.of(registry))
                    .start();
            OutboxMeters meters = OutboxMeters.of(registry, "shop", outbox).watch(relay);
            // docs:end

            try (relay;
                    meters) {
                eventually(() -> read.sum("parked", "dependency", "mail", "kind", "destination") == 1);
                assertThat(read.sum("outbox.delivered", "dependency", "mail")).isOne();
            }
            try (OutboxMeters again = OutboxMeters.of(registry, "shop", outbox)) {
                eventually(() -> read.sum("outbox.backlog", "dependency", "mail") == 1
                        && read.sum("outbox.dead.letters") == 1
                        && read.sum("outbox.parked.keys") == 1
                        && read.sum("outbox.backlog.age") > 0);
            }
            assertThat(registry.find("rideout.outbox.backlog").meters()).isEmpty();
        }
    }

    @Test
    void readingOftenAsksTheDatabaseOnceAnInterval() {
        try (OutboxMeters meters = open()) {
            database = () -> status(1, 7);
            for (int i = 0; i < 100; i++) {
                assertThat(read.sum("outbox.backlog")).isEqualTo(5);
            }
            assertThat(queries).hasValue(1);

            readUntil(() -> read.sum("outbox.backlog") == 7);
        }
    }

    @Test
    void aDatabaseThatFailsOrHangsLeavesTheLastValuesAndTheirAge() {
        var hanging = new CountDownLatch(1);
        var answer = new CountDownLatch(1);
        try (OutboxMeters meters = open()) {
            database = () -> {
                throw new SQLException();
            };
            readUntil(() -> queries.get() > 1);
            database = () -> {
                hanging.countDown();
                answer.await();
                return status(0, 0);
            };
            readUntil(() -> hanging.getCount() == 0);
            int asked = queries.get();
            now.addAndGet(Duration.ofHours(1).toNanos());

            assertThat(read.sum("outbox.backlog")).isEqualTo(5);
            assertThat(read.sum("outbox.status.age")).isGreaterThan(3600);
            assertThat(queries).hasValue(asked);

            answer.countDown();
            eventually(() -> read.sum("outbox.backlog") == 0 && read.sum("outbox.status.age") == 0);
        }
    }

    @Test
    void destinationsPastTheLimitAreSummed() {
        database = () -> status(150, 1);
        try (OutboxMeters meters = new OutboxMeters(registry, "shop", database, now::get)) {
            eventually(() -> read.sum("outbox.backlog") == 150);
            assertThat(read.sum("outbox.backlog", "dependency", "other")).isEqualTo(50);
        }
    }

    @Test
    void aNameThatIsInUseIsRefused() {
        try (OutboxMeters meters = open()) {
            assertThatIllegalArgumentException().isThrownBy(this::open).withMessageContaining("named shop");
        }
    }

    private OutboxMeters open() {
        Callable<Status> counted = () -> {
            Callable<Status> asked = database;
            queries.incrementAndGet();
            return asked.call();
        };
        var meters = new OutboxMeters(registry, "shop", counted, now::get);
        eventually(() -> read.sum("outbox.backlog") == 5);
        return meters;
    }

    private void readUntil(Callable<Boolean> condition) {
        eventually(() -> {
            now.addAndGet(Sampler.INTERVAL.toNanos());
            read.sum("outbox.status.age");
            return condition.call();
        });
    }

    private static Status status(int destinations, long messages) {
        return new Status(
                IntStream.range(0, destinations)
                        .mapToObj(i -> new Status.Backlog("d" + i, List.of(), messages, Duration.ZERO, 0, 0, 0))
                        .toList(),
                List.of(),
                List.of());
    }

    private static Message order(String payload) {
        return Message.to("orders").key("k").payload(payload);
    }
}
