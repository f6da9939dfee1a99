package dev.rideout.benchmarks;

import dev.rideout.Policy;
import dev.rideout.kafka.KafkaDestination;
import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Destination;
import dev.rideout.outbox.Outcome;
import dev.rideout.outbox.Relay;
import dev.rideout.outbox.Subscription;
import java.sql.SQLException;
import java.util.concurrent.CompletionStage;
import java.util.function.UnaryOperator;

/** The embedded relay. */
final class RelayContender implements Contender {
    private final UnaryOperator<Subscription> settings;

    /** With its defaults. */
    RelayContender() {
        this(UnaryOperator.identity());
    }

    RelayContender(UnaryOperator<Subscription> settings) {
        this.settings = settings;
    }

    @Override
    public String name() {
        return "Rideout";
    }

    @Override
    public Relay start(Stage.Scene scene, Acks acks) throws SQLException {
        return Relay.builder(scene.outbox())
                .add(settings.apply(toKafka(scene, acks)))
                .start();
    }

    static Subscription toKafka(Stage.Scene scene, Acks acks) {
        return Subscription.of(
                        "kafka", new Counted(KafkaDestination.of(scene.stage().kafkaSettings()), acks))
                .topics(scene.name());
    }

    private record Counted(Destination kafka, Acks acks) implements Destination {
        @Override
        public void start(String name, Policy policy) {
            kafka.start(name, policy);
        }

        @Override
        public CompletionStage<Outcome> send(Delivery delivery) {
            return kafka.send(delivery).whenComplete((outcome, failure) -> {
                if (outcome instanceof Outcome.Delivered) {
                    acks.count();
                }
            });
        }

        @Override
        public void probe() throws Exception {
            kafka.probe();
        }

        @Override
        public int concurrency() {
            return kafka.concurrency();
        }

        @Override
        public void close() {
            kafka.close();
        }
    }
}
