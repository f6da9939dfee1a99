package dev.rideout.kafka;

import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** The fetched records of one partition, for one spell of owning it. They are settled in order, off the poll thread. */
final class Lane {
    private static final int MOST_RECORDS = 1000;
    private static final long MOST_BYTES = 1 << 20;

    private final Settler settler;
    private final Executor threads;
    private final ReentrantLock lock = new ReentrantLock();
    private final Queue<ConsumerRecord<byte[], byte[]>> records = new ArrayDeque<>();
    private long bytes;
    private volatile boolean running;
    private volatile boolean wanted = true;
    private volatile @Nullable OffsetAndMetadata settled;

    /** @param start an offset to commit even before a record is settled */
    Lane(Settler settler, Executor threads, @Nullable OffsetAndMetadata start) {
        this.settler = settler;
        this.threads = threads;
        settled = start;
    }

    void add(List<ConsumerRecord<byte[], byte[]>> fetched) {
        lock.lock();
        try {
            records.addAll(fetched);
            bytes += fetched.stream().mapToLong(Lane::size).sum();
            if (!running) {
                threads.execute(this::run);
                running = true;
            }
        } finally {
            lock.unlock();
        }
    }

    boolean isFull() {
        lock.lock();
        try {
            return records.size() >= MOST_RECORDS || bytes >= MOST_BYTES;
        } finally {
            lock.unlock();
        }
    }

    boolean isRunning() {
        return running;
    }

    /** The offset below which every record is settled. */
    @Nullable
    OffsetAndMetadata settled() {
        return settled;
    }

    /** Starts nothing more. A handler that is running is left to finish. */
    void stop() {
        wanted = false;
    }

    private void run() {
        try {
            for (var record = head(); record != null; record = head()) {
                if (settler.settle(record, () -> wanted)) {
                    settled = new OffsetAndMetadata(record.offset() + 1, record.leaderEpoch(), "");
                    removeHead();
                }
            }
        } catch (InterruptedException closing) {
            wanted = false;
            running = false;
        }
    }

    /** Null ends the run. */
    private @Nullable ConsumerRecord<byte[], byte[]> head() {
        lock.lock();
        try {
            var head = wanted ? records.peek() : null;
            running = head != null;
            return head;
        } finally {
            lock.unlock();
        }
    }

    private void removeHead() {
        lock.lock();
        try {
            bytes -= size(records.remove());
        } finally {
            lock.unlock();
        }
    }

    private static long size(ConsumerRecord<byte[], byte[]> record) {
        long size = (long) Math.max(0, record.serializedKeySize()) + Math.max(0, record.serializedValueSize());
        for (Header header : record.headers()) {
            size += header.key().length() + (header.value() == null ? 0L : header.value().length);
        }
        return size;
    }
}
