package dev.rideout.rabbitmq;

import static dev.rideout.rabbitmq.Broker.SERVER;
import static dev.rideout.rabbitmq.Sending.DELIVERED;
import static dev.rideout.rabbitmq.Sending.begin;
import static dev.rideout.rabbitmq.Sending.ids;
import static dev.rideout.rabbitmq.Sending.message;
import static dev.rideout.rabbitmq.Sending.messages;
import static dev.rideout.rabbitmq.Sending.outage;
import static dev.rideout.rabbitmq.Sending.outcomes;
import static dev.rideout.rabbitmq.Sending.send;
import static dev.rideout.rabbitmq.Sending.started;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.rabbitmq.client.GetResponse;
import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Destination;
import dev.rideout.outbox.Outcome;
import dev.rideout.outbox.engine.PartialOutageException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** What the broker's answers mean for each message. */
class AnswersTest {
    private final Destination destination = started(RabbitMqDestination.of(SERVER.uri(), ""));

    @AfterEach
    void close() {
        destination.close();
    }

    @Test
    void aMessageIsPersistentAndCarriesItsIdTypeKeyAndHeaders() throws Exception {
        String queue = Broker.newQueue();
        Map<String, String> headers = Map.of("traceparent", "00-ab", "key", "theirs", "naïve name", "a\nb");
        Delivery keyed = message(queue, "ключ", "Placed", headers, new byte[] {0, -1});
        Delivery bare = message(queue, null, null, Map.of("key", "theirs"), new byte[0]);
        assertThat(send(destination, List.of(keyed, bare))).containsOnly(DELIVERED);

        List<GetResponse> arrived = Broker.drain(queue);
        var properties = arrived.get(0).getProps();
        assertThat(arrived.get(0).getBody()).containsExactly(0, -1);
        assertThat(properties.getMessageId()).isEqualTo(keyed.id());
        assertThat(properties.getType()).isEqualTo("Placed");
        assertThat(properties.getDeliveryMode()).isEqualTo(2);
        assertThat(properties.getHeaders().entrySet())
                .map(Object::toString)
                .containsExactlyInAnyOrder("traceparent=00-ab", "key=ключ", "naïve name=a\nb");
        assertThat(arrived.get(1).getProps().getHeaders()).isEmpty();
    }

    @Test
    void aReturnedMessageIsUnroutableThoughItIsAcknowledged() throws Exception {
        String queue = Broker.newQueue();
        List<Delivery> mixed = new ArrayList<>();
        for (int i = 0; i < 100; i++) {
            mixed.add(message(i % 2 == 0 ? queue : "nowhere"));
        }
        List<Outcome> outcomes = send(destination, mixed);
        for (int i = 0; i < 100; i++) {
            assertThat(outcomes.get(i)).isInstanceOf(i % 2 == 0 ? Outcome.Delivered.class : Outcome.Unroutable.class);
        }
        assertThat(Broker.drain(queue)).hasSize(50);
    }

    @Test
    void aConfirmThatOvertakesSaysNothingOfEarlierMessages() throws Exception {
        String slow = Broker.newQueue();
        String fast = Broker.newQueue();
        assertThat(send(destination, message(slow))).isEqualTo(DELIVERED);
        String find = "{ok, Q} = rabbit_amqqueue:lookup(rabbit_misc:r(<<\"/\">>, queue, <<\"" + slow + "\">>)), ";
        SERVER.evaluate(find + "sys:suspend(amqqueue:get_pid(Q)).");

        var earlier = begin(destination, messages(slow, 3, 10));
        assertThat(send(destination, messages(fast, 20, 10))).containsOnly(DELIVERED);
        assertThat(earlier).noneMatch(CompletableFuture::isDone);

        SERVER.evaluate(find + "sys:resume(amqqueue:get_pid(Q)).");
        assertThat(outcomes(earlier)).containsOnly(DELIVERED);
        assertThat(Broker.drain(slow)).hasSize(4);
    }

    @Test
    void aFullQueueIsAPartialOutageUntilItHasRoom() throws Exception {
        String queue = Broker.newQueue(Map.of("x-max-length", 3, "x-overflow", "reject-publish"));
        List<Delivery> messages = messages(queue, 6, 10);
        List<Outcome> outcomes = send(destination, messages);
        assertThat(outcomes.subList(0, 3)).containsOnly(DELIVERED);
        assertThat(outcomes.subList(3, 6)).map(Sending::outage).hasOnlyElementsOfType(PartialOutageException.class);
        assertThat(Broker.drainIds(queue)).isEqualTo(ids(messages.subList(0, 3)));

        assertThat(send(destination, messages.subList(3, 6))).containsOnly(DELIVERED);
    }

    @Test
    void aMessageThatCannotBeTakenFailsAloneAndDoublesNoOther() throws Exception {
        String queue = Broker.newQueue();
        String tooLong = "é".repeat(128);
        byte[] body = new byte[1];
        Map<Delivery, String> flawed = Map.of(
                message(queue, Broker.MAX_MESSAGE_SIZE + 1), "max_message_size",
                message(queue, Broker.MAX_MESSAGE_SIZE + 2), "max_message_size",
                message(tooLong), "topic",
                message(queue, null, tooLong, Map.of(), body), "type",
                message(queue, null, null, Map.of(tooLong, "secret"), body), "header",
                message(queue, null, null, Map.of("big", "secret".repeat(30_000)), body), "frame_max",
                message(queue, "secret".repeat(30_000), null, Map.of(), body), "frame_max",
                message(queue, null, null, Map.of("CC", "secret"), body), "CC",
                message(queue, null, null, Map.of("BCC", "secret"), body), "BCC");
        List<Delivery> all = new ArrayList<>();
        for (Delivery bad : flawed.keySet()) {
            all.addAll(messages(queue, 10, 10));
            all.add(bad);
        }
        all.add(message(queue, null, "t".repeat(255), Map.of(), new byte[Broker.MAX_MESSAGE_SIZE]));

        List<Outcome> outcomes = send(destination, all);

        for (int i = 0; i < all.size(); i++) {
            String cause = flawed.get(all.get(i));
            if (cause == null) {
                assertThat(outcomes.get(i)).isEqualTo(DELIVERED);
            } else {
                assertThat(outcomes.get(i)).isInstanceOfSatisfying(Outcome.Failed.class, failed -> {
                    assertThat(failed.error()).contains(cause).doesNotContain("secret");
                    assertThat(failed.permanent()).isTrue();
                });
            }
        }
        all.removeAll(flawed.keySet());
        assertThat(Broker.drainIds(queue)).containsExactlyInAnyOrderElementsOf(ids(all));
    }

    @Test
    void aForbiddenTopicIsUnroutableAndOthersGoOn() throws Exception {
        String queue = Broker.newQueue();
        String exchange = Broker.newName();
        Broker.call(channel -> {
            channel.exchangeDeclare(exchange, "topic");
            return channel.queueBind(queue, exchange, "#");
        });
        SERVER.evaluate("ok = rabbit_auth_backend_internal:set_topic_permissions(<<\"app\">>, <<\"/\">>, <<\""
                + exchange + "\">>, <<\"^open$\">>, <<\".*\">>, <<\"test\">>).");
        try (Destination guarded = started(RabbitMqDestination.of(SERVER.uri(), exchange))) {
            for (int round = 1; round <= 2; round++) {
                List<Delivery> open = messages("open", 40, 10);
                List<Delivery> all = new ArrayList<>(open);
                all.add(20, message("shut"));

                List<Outcome> outcomes = send(guarded, all);

                assertThat(outcomes.remove(20)).isInstanceOf(Outcome.Unroutable.class);
                assertThat(outcomes).containsOnly(DELIVERED);
                List<String> arrived = Broker.drainIds(queue);
                assertThat(arrived).hasSameElementsAs(ids(open));
                if (round == 2) {
                    assertThat(arrived).as("once the topic is known").doesNotHaveDuplicates();
                }
            }
        }
    }

    @Test
    void aMissingExchangeIsAnOutageUntilItIsDeclared() throws Exception {
        String queue = Broker.newQueue();
        String exchange = Broker.newName();
        try (Destination early = started(RabbitMqDestination.of(SERVER.uri(), exchange))) {
            for (int round = 1; round <= 2; round++) {
                List<Delivery> messages = messages("orders", 5, 10);
                assertThat(send(early, messages))
                        .allSatisfy(outcome -> assertThat(outage(outcome)).hasMessageContaining("no exchange"));
                assertThatThrownBy(early::probe).isInstanceOf(Outages.ExchangeNotFoundException.class);

                Broker.call(channel -> {
                    channel.exchangeDeclare(exchange, "direct");
                    return channel.queueBind(queue, exchange, "orders");
                });
                early.probe();
                assertThat(send(early, messages)).containsOnly(DELIVERED);
                assertThat(Broker.drainIds(queue)).containsExactlyInAnyOrderElementsOf(ids(messages));
                // The second round meets it on a connection that is in use.
                Broker.call(channel -> channel.exchangeDelete(exchange));
            }
        }
    }

    @Test
    void aForbiddenExchangeAndAMissingVirtualHostAreOutagesWithTheirOwnNames() throws Exception {
        String internal = Broker.newName();
        Broker.call(channel -> channel.exchangeDeclare(internal, "direct", false, false, true, Map.of()));
        try (Destination forbidden = started(RabbitMqDestination.of(SERVER.uri(), internal));
                Destination astray = started(RabbitMqDestination.of(SERVER.uri() + "/missing", ""))) {
            assertThat(outage(send(forbidden, message("orders"))))
                    .isInstanceOf(Outages.ExchangeForbiddenException.class);
            assertThat(outage(send(astray, message("orders")))).isInstanceOf(Outages.VirtualHostRefusedException.class);
        }
    }
}
