package dev.rideout.http.outage;

import java.net.URI;
import java.util.Map;

/** One call. Its id travels in the path, so a journal shows how often it arrived. */
record Order(String client, Kind kind, int number) {
    enum Kind {
        GET("GET"),
        PUT("PUT"),
        KEYED_POST("POST"),
        /** Sent without a key through a client that generates them. */
        GENERATED_KEY_POST("POST"),
        UNKEYED_POST("POST");

        final String method;

        Kind(String method) {
            this.method = method;
        }
    }

    static Order withId(String id) {
        String[] parts = id.split("\\.", -1);
        return new Order(parts[0], Kind.valueOf(parts[1]), Integer.parseInt(parts[2]));
    }

    String id() {
        return client + "." + kind + "." + number;
    }

    boolean isRepeatable() {
        return kind != Kind.UNKEYED_POST;
    }

    URI at(URI origin) {
        return origin.resolve("/orders/" + id());
    }

    Map<String, String> headers() {
        return kind == Kind.KEYED_POST ? Map.of("Idempotency-Key", "key-" + id()) : Map.of();
    }

    String body() {
        return kind == Kind.GET ? "" : id().repeat(8);
    }

    String echo() {
        return id() + ":" + body();
    }
}
