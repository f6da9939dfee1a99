package dev.rideout.shop;

import dev.rideout.spring.Outbox;
import dev.rideout.spring.RetryTransaction;
import java.util.Optional;
import java.util.UUID;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

/**
 * Rideout replays a transaction that loses its connection. Where it can't, {@code @RetryTransaction} runs the method
 * again, so these methods touch nothing but the database: what must happen elsewhere goes into the outbox.
 */
@Service
class Orders {
    private final OrderRepository orders;
    private final Outbox outbox;

    Orders(OrderRepository orders, Outbox outbox) {
        this.orders = orders;
        this.outbox = outbox;
    }

    /** Takes an order, or returns the one that has this id already. */
    @RetryTransaction
    @Transactional
    public Order.View place(UUID id, String item, long cents) {
        Optional<Order> known = orders.findById(id);
        if (known.isPresent()) {
            return known.get().view();
        }
        Order order = orders.save(new Order(id, item, cents));
        outbox.add(OrderPlaced.TOPIC, id.toString(), new OrderPlaced(id, cents));
        return order.view();
    }

    /** Notes the provider's answer: a charge, or none. Only the first answer counts, so this needs no inbox. */
    @RetryTransaction
    @Transactional
    public void settle(UUID id, Optional<String> charge) {
        Order order = orders.findById(id).orElseThrow();
        if (!order.awaitsPayment()) {
            return;
        }
        if (charge.isPresent()) {
            order.pay(charge.get());
            outbox.add(OrderPaid.TOPIC, id.toString(), new OrderPaid(id));
        } else {
            order.decline();
        }
    }

    @RetryTransaction
    @Transactional(readOnly = true)
    public Optional<Order.View> find(UUID id) {
        return orders.findById(id).map(Order::view);
    }
}
