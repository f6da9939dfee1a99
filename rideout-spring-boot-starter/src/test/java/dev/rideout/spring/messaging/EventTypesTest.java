package dev.rideout.spring.messaging;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Handler;
import dev.rideout.outbox.PermanentFailureException;
import dev.rideout.spring.KafkaHandler;
import dev.rideout.spring.OutboxHandler;
import dev.rideout.spring.RabbitMqHandler;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;

/** Which messages reach a handler that names no types. */
class EventTypesTest {
    private static final String PLACED = "{\"id\": 7, \"customer\": \"c\"}";

    record OrderPlaced(long id, String customer) {}

    record OrderAmended(long id, String customer) {}

    @JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "kind")
    @JsonSubTypes(@JsonSubTypes.Type(value = Refund.class, name = "refund"))
    interface Payment {}

    record Refund(long id) implements Payment {}

    static class Listeners {
        final List<Object> seen = new ArrayList<>();

        @OutboxHandler(name = "placed")
        @KafkaHandler(topics = "orders", group = "placed")
        @RabbitMqHandler(queue = "placed")
        void placed(OrderPlaced event) {
            seen.add(event);
        }

        @OutboxHandler(name = "payments")
        void payments(Payment payment) {
            seen.add(payment);
        }

        @OutboxHandler(name = "maps")
        void maps(Map<String, Object> any) {
            seen.add(any);
        }

        @OutboxHandler(name = "all", types = "*")
        void all(OrderPlaced any) {
            seen.add(any);
        }
    }

    @AutoClose
    private final AnnotationConfigApplicationContext context = new AnnotationConfigApplicationContext(Listeners.class);

    private final Handlers handlers =
            new Handlers(context.getBeanFactory(), context.getEnvironment(), new Payloads(context));
    private final List<Object> seen = context.getBean(Listeners.class).seen;

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
                                     | {"id": 7, "customer": "c"} | true
            OrderPlaced              | {"id": 7, "customer": "c"} | true
            ORDER_PLACED             | {"id": 7, "customer": "c"} | true
            com.shop.order.placed.v1 | {"id": 7, "customer": "c"} | true
            OrderPlacedEvent         | {"id": 7, "note": "new"}   | true
            OrderAmended             | {"id": 7, "customer": "c"} | false
            OrderCancelled           | {"id": 7, "reason": "r"}   | false
            PreOrderPlaced           | {"id": 7, "release": "r"}  | false
            Heartbeat                | not JSON                   | false
            """)
    void everyKindOfHandlerGetsOnlyItsOwnEvent(String type, String payload, boolean own) throws Exception {
        for (Handler handler : named("placed")) {
            handler.handle(message(type, Map.of(), payload));
        }

        assertThat(seen).hasSize(own ? 3 : 0);
    }

    @Test
    void aMessageThatMayOrMayNotBeItsEventIsNeitherHandledNorLost() {
        assertThatThrownBy(() -> named("placed").get(0).handle(message("checkout", Map.of(), PLACED)))
                .isInstanceOf(PermanentFailureException.class)
                .hasMessageContainingAll("Set types", "Listeners.placed");
        assertThat(seen).isEmpty();
    }

    @Test
    void springsOwnTypeHeaderCounts() throws Exception {
        Handler handler = named("placed").get(0);

        handler.handle(message(null, Map.of("__TypeId__", "com.shop.OrderAmended"), PLACED));
        assertThat(seen).isEmpty();
        handler.handle(message(null, Map.of("__TypeId__", "com.shop.OrderPlaced"), PLACED));
        assertThat(seen).hasSize(1);
    }

    @Test
    void aSupertypeGetsItsSubtypes() throws Exception {
        Handler handler = named("payments").get(0);

        handler.handle(message("Refund", Map.of(), "{\"kind\": \"refund\", \"id\": 1}"));
        handler.handle(message("money.back", Map.of(), "{\"kind\": \"refund\", \"id\": 2}"));
        handler.handle(message("OrderPlaced", Map.of(), PLACED));

        assertThat(seen).containsExactly(new Refund(1), new Refund(2));
    }

    @Test
    void aMapAndAStarGetEverything() throws Exception {
        named("maps").get(0).handle(message("OrderAmended", Map.of(), PLACED));
        named("all").get(0).handle(message("OrderAmended", Map.of(), PLACED));

        assertThat(seen).hasSize(2);
    }

    private List<Handler> named(String name) {
        return Stream.of(handlers.outbox(), handlers.kafka(), handlers.rabbitMq())
                .flatMap(List::stream)
                .filter(found -> found.name().equals(name))
                .map(Handlers.Found::handler)
                .toList();
    }

    private static Delivery message(String type, Map<String, String> headers, String payload) {
        return new Delivery("1", "orders", null, type, headers, payload.getBytes(UTF_8), Instant.EPOCH, 1);
    }
}
