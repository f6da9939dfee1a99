package dev.rideout.kafka;

import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.producer.ProducerInterceptor;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;

/** Counts a destination's producers, by way of a plug-in, and can end the thread of one. */
final class Census {
    final AtomicInteger made = new AtomicInteger();
    final AtomicInteger open = new AtomicInteger();
    final AtomicInteger offered = new AtomicInteger();
    final AtomicBoolean breakNext = new AtomicBoolean();

    Map<String, Object> settings() {
        return Map.of("interceptor.classes", Plugin.class.getName(), "plugin.census", this);
    }

    public static final class Plugin implements ProducerInterceptor<byte[], byte[]> {
        private Census census;

        @Override
        public void configure(Map<String, ?> settings) {
            census = (Census) settings.get("census");
            census.made.incrementAndGet();
            census.open.incrementAndGet();
        }

        @Override
        public ProducerRecord<byte[], byte[]> onSend(ProducerRecord<byte[], byte[]> record) {
            census.offered.incrementAndGet();
            return record;
        }

        @Override
        public void onAcknowledgement(RecordMetadata written, Exception failure) {
            if (failure == null && census.breakNext.getAndSet(false)) {
                throw new LinkageError("Thrown by a test, to end the producer's thread");
            }
        }

        @Override
        public void close() {
            census.open.decrementAndGet();
        }
    }
}
