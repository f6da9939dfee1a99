package dev.rideout.shop;

import dev.rideout.spring.OutboxHandler;
import org.springframework.stereotype.Component;

/**
 * Charges each order that was placed. The relay calls this after the order's commit, and again until it returns, so an
 * outage of the provider delays orders and refuses none.
 */
@Component
class Billing {
    private final PaymentProvider provider;
    private final Orders orders;

    Billing(PaymentProvider provider, Orders orders) {
        this.provider = provider;
        this.orders = orders;
    }

    /** Not a transaction: no connection or lock is held while the provider thinks. */
    @OutboxHandler(name = "billing", topics = OrderPlaced.TOPIC)
    void on(OrderPlaced placed) {
        orders.settle(placed.order(), provider.charge(placed.order(), placed.cents()));
    }
}
