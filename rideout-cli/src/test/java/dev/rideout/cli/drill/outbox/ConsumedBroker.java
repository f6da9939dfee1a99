package dev.rideout.cli.drill.outbox;

import dev.rideout.outbox.DeadLetterQueue;

/** A broker that the {@link ShippingMain} consumer reads from. */
interface ConsumedBroker extends Broker {
    /** What a consumer connects to. */
    String address();

    /** Whether the consumer has acknowledged all that the broker was given, duplicates included. */
    boolean isConsumed();

    DeadLetterQueue deadLetters();
}
