package dev.rideout.outbox;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Event;
import java.net.ConnectException;
import java.sql.Connection;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** One relay, on each database. */
@ParameterizedClass
@EnumSource(Vendor.class)
class DeliveryTest extends OutboxFixture {
    @Parameter
    Vendor vendor;

    private final Arrivals arrivals = new Arrivals();

    @Override
    Vendor vendor() {
        return vendor;
    }

    @Test
    void aMessageArrivesWhole() throws Exception {
        start(Subscription.handler("d", arrivals));
        Map<String, String> headers = Map.of("traceparent", "00-0af7-b7ad-01", "note", "\"'; --\r\n\uD83D\uDE00");
        byte[] large = new byte[900_000];
        new Random(1).nextBytes(large);

        List<String> ids = add(List.of(
                Message.to("t'; --")
                        .key("{k}\uD83D\uDE00")
                        .type("T")
                        .headers(headers)
                        .payload(new byte[] {0, -1}),
                Message.to("t").key("{k}\uD83D\uDE00").headers(headers).payload(large),
                Message.to("t").key("{k}\uD83D\uDE00")));

        arrivals.awaitSize(3);
        List<Delivery> got = arrivals.deliveries();
        assertThat(got).extracting(Delivery::id).isEqualTo(ids);
        assertThat(got).extracting(Delivery::topic).containsExactly("t'; --", "t", "t");
        assertThat(got).extracting(Delivery::key).containsOnly("{k}\uD83D\uDE00");
        assertThat(got).extracting(Delivery::type).containsExactly("T", null, null);
        assertThat(got).extracting(Delivery::headers).containsExactly(headers, headers, Map.of());
        assertThat(got).extracting(Delivery::payload).containsExactly(new byte[] {0, -1}, large, new byte[0]);
        awaitDrained("d");
        assertThat(count("outbox") + count("outbox_pending")).isZero();
    }

    @Test
    void plainSqlAddsAMessageAndBadHeadersMakeADeadLetter() throws Exception {
        start(Subscription.handler("d", arrivals));
        Connection connection = direct();

        execute(connection, "INSERT INTO rideout.outbox (aggregatetype, headers, payload) VALUES ('t', '[1]', 'bad')");
        execute(connection, """
                INSERT INTO rideout.outbox (aggregatetype, aggregateid, type, payload) VALUES ('t', 'k', 'T', 'good')""");

        awaitDrained("d");
        assertThat(arrivals.texts()).containsExactly("good");
        assertThat(arrivals.deliveries().get(0).id()).hasSize(36);
        assertThat(outbox.deadLetters().show()).singleElement().satisfies(dead -> {
            assertThat(dead.letter().error()).contains("headers");
            assertThat(dead.payload()).isEqualTo("bad".getBytes(UTF_8));
        });
    }

    @Test
    void aRowWithALowerNumberThatCommitsLateIsDeliveredAndOneThatRollsBackIsNot() throws Exception {
        start(Subscription.handler("d", arrivals));
        Connection late = begin();
        Connection undone = begin();
        add("a1");
        outbox.add(late, message("t", "b1"));
        outbox.add(undone, message("t", "c1"));
        // So many that a database would rather scan the table, and meet the open transactions' rows.
        add(Arrivals.numbered(0, 200, 10));
        awaitDrained("d");
        assertThat(arrivals.texts()).hasSize(201).doesNotContain("b1", "c1");

        undone.rollback();
        late.commit();
        add("b2");

        awaitDrained("d");
        assertThat(arrivals.texts().subList(201, arrivals.size())).containsExactly("b1", "b2");
    }

    @Test
    void aBacklogArrivesOnceAndInOrder() throws Exception {
        add(Arrivals.numbered(0, 5000, 20));

        Relay.Builder relay = relay(outbox, Subscription.handler("d", arrivals));

        assertThat(relay.runOnce()).isTrue();
        add(Arrivals.numbered(5000, 5010, 20));
        assertThat(relay.runOnce()).isTrue();

        arrivals.assertCompleteAndOrdered(5010, 20);
        assertThat(arrivals.size()).isEqualTo(5010);
        assertThat(count("outbox") + count("outbox_pending") + count("outbox_claim"))
                .isZero();
    }

    @Test
    void aSlowKeyWithALongQueueHoldsUpNoOther() throws Exception {
        CountDownLatch slow = new CountDownLatch(1);
        start(Subscription.handler("d", delivery -> {
            if ("0".equals(delivery.type())) {
                slow.await();
            }
            arrivals.handle(delivery);
        }));
        // More than the relay holds in memory.
        add(IntStream.range(0, 300)
                .mapToObj(
                        n -> Message.to("t").key("a").type(Integer.toString(n)).payload(new byte[64 << 10]))
                .toList());
        add("b1", "b2");

        arrivals.awaitSize(2);
        assertThat(arrivals.texts()).containsExactly("b1", "b2");
        slow.countDown();

        awaitDrained("d");
        assertThat(arrivals.deliveries().stream().skip(2).map(delivery -> Integer.valueOf(delivery.type())))
                .containsExactlyElementsOf(IntStream.range(0, 300).boxed().toList());
    }

    @Test
    void aDestinationThatIsDownHoldsUpNoOtherAndUsesNoAttempts() throws Exception {
        AtomicBoolean down = new AtomicBoolean(true);
        AtomicInteger refused = new AtomicInteger();
        Arrivals late = new Arrivals();
        start(
                Subscription.handler("up", arrivals),
                Subscription.handler("down", delivery -> {
                            if (down.get()) {
                                refused.incrementAndGet();
                                throw new IllegalStateException(new ConnectException());
                            }
                            late.handle(delivery);
                        })
                        .policy(TWO_QUICK_ATTEMPTS));
        add(Arrivals.numbered(0, 100, 1));

        awaitDrained("up");
        eventually(() -> refused.get() > 3);
        assertThat(outbox.status().of("down").messages()).isEqualTo(100);
        down.set(false);

        awaitDrained("down");
        arrivals.assertCompleteAndOrdered(100, 1);
        late.assertCompleteAndOrdered(100, 1);
        assertThat(late.deliveries()).extracting(Delivery::attempt).containsOnly(1);
    }

    @Test
    void aMessageThatNobodyWantsIsKeptReportedAndGivenToTheFirstWhoDoes() throws Exception {
        Relay first = start(Subscription.handler("d", delivery -> {}).topics("t"));
        add(List.of(message("x", "a1"), message("t", "a2"), message("x", "a3"), message("y", "a4")));
        eventually(() -> eventsOf(Event.Unroutable.class).size() == 2);
        assertThat(outbox.status().unwanted())
                .extracting(unwanted -> unwanted.topic() + unwanted.messages())
                .containsExactly("x2", "y1");
        first.close();
        add(List.of(message("x", "a5")));

        start(Subscription.handler("later", arrivals).topics("x"));

        awaitDrained("later");
        assertThat(arrivals.texts()).containsExactly("a1", "a3", "a5");
        assertThat(outbox.destinations().discardUnwanted("y")).isEqualTo(1);
        assertThat(outbox.status().unwanted()).isEmpty();
    }
}
