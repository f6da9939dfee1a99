package dev.rideout.http.outage;

import java.net.URI;

/** How a client talks to a balancer: HTTP/1.1 in the clear, or HTTP/2 over TLS. */
enum Wire {
    HTTP_1_1("http"),
    HTTP_2("https");

    private final String scheme;

    Wire(String scheme) {
        this.scheme = scheme;
    }

    URI origin(int port) {
        return URI.create(scheme + "://127.0.0.1:" + port);
    }

    URI logicalOrigin() {
        return URI.create(scheme + "://orders.invalid");
    }
}
