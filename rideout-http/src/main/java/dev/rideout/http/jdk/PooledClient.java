package dev.rideout.http.jdk;

import dev.rideout.Clock;
import java.net.http.HttpClient;
import java.time.Duration;
import java.util.Arrays;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A client that stands for one set of connections, and the way to end it. */
final class PooledClient {
    private static final Pattern NUMBER = Pattern.compile("\\((\\d+)\\)$");
    /** The JDK tidies up after a response's last byte, on the thread that is about to end. */
    private static final Duration LINGER = Duration.ofSeconds(1);

    private final HttpClient client;
    private final boolean ours;
    private final @Nullable Thread selector;

    private PooledClient(HttpClient client, boolean ours, @Nullable Thread selector) {
        this.client = client;
        this.ours = ours;
        this.selector = selector;
    }

    /** The user's own, which is theirs to end. */
    static PooledClient borrowed(HttpClient client) {
        return new PooledClient(client, false, null);
    }

    static PooledClient build(HttpClient.Builder settings) {
        HttpClient client = settings.build();
        return new PooledClient(client, true, Clients.CAN_SHUT_DOWN ? null : selectorOf(client));
    }

    HttpClient client() {
        return client;
    }

    /**
     * Ends a client that has no work left. Before JDK 21 a client lasts until it is collected, which may take hours,
     * unless its selector thread is interrupted. That thread then closes the connections and ends.
     */
    void retire(Clock clock) {
        if (selector != null) {
            clock.schedule(LINGER, selector::interrupt);
        } else if (ours) {
            Clients.shutdown(client);
        }
    }

    boolean hasEnded() {
        return selector != null ? !selector.isAlive() : Clients.isTerminated(client);
    }

    /** The thread is named after the client's number, and starts in the group of the thread that built the client. */
    private static @Nullable Thread selectorOf(HttpClient client) {
        Matcher number = NUMBER.matcher(client.toString());
        if (!number.find()) {
            return null;
        }
        String name = "HttpClient-" + number.group(1) + "-SelectorManager";
        Thread[] threads = new Thread[2 * Thread.activeCount()];
        return Arrays.stream(threads, 0, Thread.enumerate(threads))
                .filter(thread -> thread.getName().equals(name))
                .findAny()
                .orElse(null);
    }
}
