package dev.rideout.kafka;

import dev.rideout.Clock;
import dev.rideout.outbox.engine.Decision;
import java.io.IOException;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Writes retries and dead letters in the background, for as long as that takes and they are wanted. */
final class Copies implements AutoCloseable {
    enum Result {
        ACKNOWLEDGED,
        TOO_LARGE,
        ABANDONED
    }

    private final CopyWriter writer;
    private final GroupTopics topics;
    private final Notices notices;
    private final Handling handling;
    private final ExecutorService threads;

    Copies(ClientSettings settings, GroupTopics topics, Notices notices, Handling handling) {
        this.topics = topics;
        this.notices = notices;
        this.handling = handling;
        writer = new CopyWriter(settings, topics, notices::warn);
        threads = new ThreadPoolExecutor(
                0,
                Integer.MAX_VALUE,
                1,
                TimeUnit.MINUTES,
                new SynchronousQueue<>(),
                work -> {
                    Thread thread = new Thread(work, "rideout-" + topics.group() + "-copy");
                    thread.setDaemon(true);
                    return thread;
                },
                new ThreadPoolExecutor.DiscardPolicy());
    }

    void retry(Fetched record, Decision.Retry retry, BooleanSupplier wanted, Consumer<Result> then) {
        int attempts = retry.history().attempts();
        inBackground(() -> write(() -> record.envelope().toRetry(topics, attempts, retry.after()), wanted), then);
    }

    /** A dead letter is never too large: at worst it only points to its record. */
    void park(Fetched record, Decision.Park park, BooleanSupplier wanted, Consumer<Result> then) {
        inBackground(() -> writeDead(record, park, wanted), then);
    }

    private void inBackground(Callable<Result> writing, Consumer<Result> then) {
        threads.execute(() -> {
            Result result;
            try {
                result = writing.call();
            } catch (Exception closing) {
                result = Result.ABANDONED;
            }
            then.accept(result);
        });
    }

    private Result writeDead(Fetched record, Decision.Park park, BooleanSupplier wanted) throws InterruptedException {
        Envelope envelope = record.envelope();
        Result result = write(() -> envelope.toDead(topics, park.attempts(), park.failure()), wanted);
        for (int round = 1; result == Result.TOO_LARGE; round++) {
            notices.warn("A record is too large for " + topics.dead()
                    + ", so its dead letter only points to it, and can be replayed only while "
                    + envelope.place().topic() + " keeps it. Raise max.message.bytes");
            result = write(() -> envelope.toPointer(topics, park.attempts(), park.failure()), wanted);
            if (result == Result.TOO_LARGE) {
                notices.waitsFor(topics.dead(), "Its max.message.bytes is too small for any dead letter");
                Clock.system().sleep(handling.pause(round));
            }
        }
        if (result == Result.ACKNOWLEDGED) {
            handling.parked(record, park);
        }
        return result;
    }

    /** @param copies makes a new record each time, since a producer seals the headers of one that it has seen */
    private Result write(Supplier<ProducerRecord<byte[], byte[]>> copies, BooleanSupplier wanted)
            throws InterruptedException {
        for (int round = 1; wanted.getAsBoolean(); round++) {
            try {
                ProducerRecord<byte[], byte[]> record = copies.get();
                try {
                    return writer.write(record) ? Result.ACKNOWLEDGED : Result.TOO_LARGE;
                } catch (IOException e) {
                    notices.waitsFor(record.topic(), e.getMessage() + ". The record and its partition wait");
                }
            } catch (RuntimeException | Error e) {
                notices.warn("A retry or dead letter waits, and is tried again: " + Notices.describe(e));
            }
            Clock.system().sleep(handling.pause(round));
        }
        return Result.ABANDONED;
    }

    /** See {@link CopyWriter#disconnect}. */
    void disconnect() {
        writer.disconnect();
    }

    @Override
    public void close() {
        threads.shutdownNow();
        writer.close();
    }
}
