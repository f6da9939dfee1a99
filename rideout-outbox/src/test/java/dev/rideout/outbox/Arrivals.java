package dev.rideout.outbox;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** A handler that remembers what it was given. */
final class Arrivals implements Handler {
    private final List<Delivery> all = new ArrayList<>();

    /** Messages whose payloads count up within each key. */
    static List<Message> numbered(int from, int to, int keys) {
        return IntStream.range(from, to)
                .mapToObj(n -> Message.to("t").key(n % keys).payload(Integer.toString(n)))
                .toList();
    }

    @Override
    public synchronized void handle(Delivery delivery) {
        all.add(delivery);
    }

    synchronized List<Delivery> deliveries() {
        return List.copyOf(all);
    }

    synchronized int size() {
        return all.size();
    }

    List<String> texts() {
        return deliveries().stream().map(Delivery::text).toList();
    }

    List<String> texts(String key) {
        return texts().stream().filter(text -> text.startsWith(key)).toList();
    }

    void awaitSize(int count) {
        OutboxFixture.eventually(() -> size() >= count);
    }

    /** Every one of the {@link #numbered} messages came, and first came in order. */
    void assertCompleteAndOrdered(int count, int keys) {
        Map<Integer, Integer> next = new HashMap<>();
        LinkedHashSet<String> first = new LinkedHashSet<>(texts());
        for (String text : first) {
            int n = Integer.parseInt(text);
            assertThat(n).as("the next of key %d", n % keys).isEqualTo(next.getOrDefault(n % keys, n % keys));
            next.put(n % keys, n + keys);
        }
        assertThat(first.size()).isEqualTo(count);
    }
}
