package dev.rideout.http.jdk;

import java.lang.reflect.InvocationTargetException;
import java.net.http.HttpClient;
import java.time.Duration;
import java.util.Optional;

/** Copies the JDK's clients, and reaches the methods that they gained in JDK 21. */
final class Clients {
    static final boolean CAN_SHUT_DOWN = Runtime.version().feature() >= 21;

    private Clients() {}

    /** A subclass from elsewhere may do anything, so a copy of its settings would not stand in for it. */
    static boolean canCopy(HttpClient client) {
        return client.getClass().getModule().equals(HttpClient.class.getModule());
    }

    /** A client's settings, but for its redirects; empty if they can't all be known. */
    static Optional<HttpClient.Builder> settingsOf(HttpClient client) {
        if (!canCopy(client)) {
            return Optional.empty();
        }
        HttpClient.Builder builder = HttpClient.newBuilder()
                .version(client.version())
                .sslContext(client.sslContext())
                .sslParameters(client.sslParameters());
        client.authenticator().ifPresent(builder::authenticator);
        client.connectTimeout().ifPresent(builder::connectTimeout);
        client.cookieHandler().ifPresent(builder::cookieHandler);
        client.executor().ifPresent(builder::executor);
        client.proxy().ifPresent(builder::proxy);
        return LocalAddress.copy(client, builder) ? Optional.of(builder) : Optional.empty();
    }

    static void shutdown(HttpClient client) {
        var unused = call(client, "shutdown");
    }

    static void shutdownNow(HttpClient client) {
        var unused = call(client, "shutdownNow");
    }

    static boolean isTerminated(HttpClient client) {
        return call(client, "isTerminated");
    }

    static boolean awaitTermination(HttpClient client, Duration duration) throws InterruptedException {
        try {
            return (Boolean) HttpClient.class
                    .getMethod("awaitTermination", Duration.class)
                    .invoke(client, duration);
        } catch (InvocationTargetException e) {
            if (e.getCause() instanceof InterruptedException interrupt) {
                throw interrupt;
            }
            throw new IllegalStateException(e.getCause());
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("awaitTermination needs JDK 21", e);
        }
    }

    private static boolean call(HttpClient client, String method) {
        try {
            return CAN_SHUT_DOWN && HttpClient.class.getMethod(method).invoke(client) instanceof Boolean yes && yes;
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("HttpClient." + method + " failed", e);
        }
    }
}
