package dev.rideout.outbox;

import java.net.ConnectException;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

public class HandlerConformanceTest extends DestinationConformance {
    @Override
    protected FarEnd open() {
        return new Ledger();
    }

    /** A handler has no server of its own. Its outage is that of something it calls, which it sees as an exception. */
    private static final class Ledger implements FarEnd {
        private final Queue<Arrival> arrivals = new ConcurrentLinkedQueue<>();
        private volatile boolean down;

        private void handle(Delivery delivery) {
            if (down) {
                throw new IllegalStateException(new ConnectException("The ledger is away"));
            } else if ("Invalid".equals(delivery.type())) {
                throw new PermanentFailureException("No such type");
            }
            arrivals.add(new Arrival(
                    delivery.id(), delivery.key(), delivery.type(), delivery.headers(), delivery.payload()));
        }

        @Override
        public String topic() {
            return "orders";
        }

        @Override
        public Subscription subscription(String name, Attempts attempts) {
            return Subscription.handler(name, attempts.watchHandler(this::handle));
        }

        @Override
        public List<Arrival> arrivals() {
            return List.copyOf(arrivals);
        }

        @Override
        public void kill() {
            down = true;
        }

        @Override
        public void start() {
            down = false;
        }

        @Override
        public Message refused(Message message) {
            return message.type("Invalid");
        }

        @Override
        public void close() {}
    }
}
