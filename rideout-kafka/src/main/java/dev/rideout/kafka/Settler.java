package dev.rideout.kafka;

import dev.rideout.Clock;
import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.consume.Attempts;
import dev.rideout.spi.Deadline;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Takes one record to where its offset may be committed: handled, or copied with the broker's acknowledgement. */
final class Settler {
    private static final Duration SLICE = Duration.ofMillis(20);
    private static final Duration FIRST_PAUSE = Duration.ofMillis(100);
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(5);

    private enum Copy {
        ACKNOWLEDGED,
        TOO_LARGE,
        ABANDONED
    }

    private final Attempts attempts;
    private final CopyWriter writer;
    private final GroupTopics topics;
    private final Notices notices;
    private final boolean ordered;
    private final Turns turns = new Turns();

    Settler(Attempts attempts, CopyWriter writer, GroupTopics topics, Notices notices, boolean ordered) {
        this.attempts = attempts;
        this.writer = writer;
        this.topics = topics;
        this.notices = notices;
        this.ordered = ordered;
    }

    /** Returns whether the record is settled. If not, it is still to be done. */
    boolean settle(ConsumerRecord<byte[], byte[]> record, BooleanSupplier wanted) throws InterruptedException {
        try {
            Envelope envelope = new Envelope(record, topics);
            if (envelope.isOfLaterFormat()) {
                notices.waitsFor(record.topic(), "A record " + Format.LATER + ". Its partition waits for an upgrade");
                pause(LONGEST_PAUSE, wanted);
                return false;
            }
            pause(envelope.remainingWait(), wanted);
            String turn = envelope.turn();
            if (!turns.take(turn, wanted)) {
                return false;
            }
            try {
                return handle(envelope, wanted);
            } finally {
                turns.give(turn);
            }
        } catch (RuntimeException | Error e) {
            notices.warn("A record of " + record.topic() + " waits, and is tried again: " + Notices.describe(e));
            pause(LONGEST_PAUSE, wanted);
            return false;
        }
    }

    private boolean handle(Envelope envelope, BooleanSupplier wanted) throws InterruptedException {
        Delivery delivery = envelope.delivery();
        Attempts.Verdict verdict = ordered ? attempts.toTheEnd(delivery, wanted) : attempts.once(delivery, wanted);
        if (verdict instanceof Attempts.Retry retry) {
            Copy copy = write(() -> envelope.toRetry(topics, delivery.attempt(), retry.after()), wanted);
            if (copy != Copy.TOO_LARGE) {
                return copy == Copy.ACKNOWLEDGED;
            }
            pause(retry.after(), wanted);
            verdict = attempts.toTheEnd(delivery.again(), wanted);
        }
        return verdict instanceof Attempts.Park park ? park(envelope, park, wanted) : verdict instanceof Attempts.Done;
    }

    private boolean park(Envelope envelope, Attempts.Park park, BooleanSupplier wanted) throws InterruptedException {
        Copy copy = write(() -> envelope.toDead(topics, park.attempts(), park.failure()), wanted);
        while (copy == Copy.TOO_LARGE) {
            notices.warn("A record is too large for " + topics.dead()
                    + ", so its dead letter only points to it, and can be replayed only while "
                    + envelope.place().topic() + " keeps it. Raise max.message.bytes");
            copy = write(() -> envelope.toPointer(topics, park.attempts(), park.failure()), wanted);
            if (copy == Copy.TOO_LARGE) {
                notices.waitsFor(topics.dead(), "Its max.message.bytes is too small for any dead letter");
                pause(LONGEST_PAUSE, wanted);
            }
        }
        if (copy == Copy.ABANDONED) {
            return false;
        }
        attempts.parked(envelope.id(), park);
        return true;
    }

    /** @param copies makes a new record each time, since a producer seals the headers of one that it has seen */
    private Copy write(Supplier<ProducerRecord<byte[], byte[]>> copies, BooleanSupplier wanted)
            throws InterruptedException {
        Duration wait = FIRST_PAUSE;
        while (wanted.getAsBoolean()) {
            ProducerRecord<byte[], byte[]> record = copies.get();
            try {
                return writer.write(record) ? Copy.ACKNOWLEDGED : Copy.TOO_LARGE;
            } catch (IOException e) {
                notices.waitsFor(record.topic(), e.getMessage() + ". The record and its partition wait");
            }
            pause(wait, wanted);
            wait = Collections.min(List.of(wait.multipliedBy(2), LONGEST_PAUSE));
        }
        return Copy.ABANDONED;
    }

    private static void pause(Duration wait, BooleanSupplier wanted) throws InterruptedException {
        if (wait.isZero()) {
            return;
        }
        Deadline end = Deadline.after(Clock.system(), wait);
        while (!end.passed() && wanted.getAsBoolean()) {
            Clock.system().sleep(Collections.min(List.of(end.remaining(), SLICE)));
        }
    }
}
