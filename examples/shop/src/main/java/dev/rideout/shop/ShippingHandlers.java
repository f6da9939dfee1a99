package dev.rideout.shop;

import dev.rideout.outbox.Delivery;
import dev.rideout.spring.KafkaHandler;
import dev.rideout.spring.OutboxHandler;
import org.springframework.context.annotation.Profile;
import org.springframework.stereotype.Component;

/** How a paid order reaches {@link Shipping}. Only the annotation differs, and the producer doesn't change at all. */
final class ShippingHandlers {
    private ShippingHandlers() {}

    @Component
    @Profile("!servers")
    static class InProcess {
        private final Shipping shipping;

        InProcess(Shipping shipping) {
            this.shipping = shipping;
        }

        @OutboxHandler(name = "shipping", topics = OrderPaid.TOPIC)
        void on(OrderPaid paid, Delivery delivery) {
            shipping.ship(paid, delivery.id());
        }
    }

    @Component
    @Profile("servers")
    static class FromKafka {
        private final Shipping shipping;

        FromKafka(Shipping shipping) {
            this.shipping = shipping;
        }

        @KafkaHandler(group = "shipping", topics = OrderPaid.TOPIC)
        void on(OrderPaid paid, Delivery delivery) {
            shipping.ship(paid, delivery.id());
        }
    }
}
