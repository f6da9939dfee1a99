package dev.rideout.outbox;

import dev.rideout.Policy;
import java.util.Queue;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;

/** Watches a destination's attempts, so that a test knows that its fault has fired. */
public final class Attempts {
    private final AtomicInteger begun = new AtomicInteger();
    private final AtomicInteger highest = new AtomicInteger();
    private final Queue<Outcome> outcomes = new ConcurrentLinkedQueue<>();

    /** The same destination, watched. */
    public Destination watch(Destination destination) {
        return new Destination() {
            @Override
            public void start(String name, Policy policy) {
                destination.start(name, policy);
            }

            @Override
            public CompletionStage<Outcome> send(Delivery delivery) {
                begin(delivery);
                try {
                    return destination
                            .send(delivery)
                            .whenComplete((outcome, failure) ->
                                    outcomes.add(failure == null ? outcome : Outcome.of(failure)));
                } catch (RuntimeException e) {
                    outcomes.add(Outcome.of(e));
                    throw e;
                }
            }

            @Override
            public void probe() throws Exception {
                destination.probe();
            }

            @Override
            public int concurrency() {
                return destination.concurrency();
            }

            @Override
            public void close() {
                destination.close();
            }
        };
    }

    /** The same handler, watched. */
    public Handler watchHandler(Handler handler) {
        return delivery -> {
            begin(delivery);
            try {
                handler.handle(delivery);
                outcomes.add(Outcome.delivered());
            } catch (Exception e) {
                outcomes.add(Outcome.of(e));
                throw e;
            }
        };
    }

    int begun() {
        return begun.get();
    }

    /** The highest {@link Delivery#attempt} so far. */
    int highest() {
        return highest.get();
    }

    long ended(Class<? extends Outcome> kind) {
        return outcomes.stream().filter(kind::isInstance).count();
    }

    private void begin(Delivery delivery) {
        begun.incrementAndGet();
        highest.accumulateAndGet(delivery.attempt(), Math::max);
    }
}
