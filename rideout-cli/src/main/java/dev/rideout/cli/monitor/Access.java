package dev.rideout.cli.monitor;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.Headers;
import java.net.InetAddress;
import java.security.MessageDigest;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Who may use the circuits' switches: a program on this machine that has the token. Without one, nobody may. */
record Access(Optional<String> token) {
    /** A page can send a header of its own to another site only after a preflight, which nothing here grants. */
    static final String HEADER = "Rideout-Control";

    private static final Pattern LOOPBACK =
            Pattern.compile("(?i)(localhost|127(\\.\\d{1,3}){3}|\\[::1]|\\[(0:){7}1])(:\\d{1,5})?");

    /** A page whose own name has been pointed at this machine still sends that name. */
    static boolean namesLoopback(Headers headers) {
        String host = headers.getFirst("Host");
        return host != null && LOOPBACK.matcher(host).matches();
    }

    /** Why an order is refused, or nothing. */
    Optional<String> refusalOfOrder(InetAddress peer, Headers headers) {
        return refusal(peer, headers)
                .or(() -> token.isPresent()
                        ? Optional.empty()
                        : Optional.of("This relay takes no orders. Set monitor.token in its file and restart it,"
                                + " then give the same text in RIDEOUT_TOKEN."));
    }

    /** Why the list is refused, or nothing. It shows no more than the health check does. */
    Optional<String> refusal(InetAddress peer, Headers headers) {
        boolean proxied = Stream.of("Forwarded", "X-Forwarded-For", "X-Forwarded-Proto", "X-Real-IP", "Via")
                .anyMatch(headers::containsKey);
        if (!peer.isLoopbackAddress() || !namesLoopback(headers) || proxied) {
            return Optional.of("Circuits are controlled only from the relay's own machine, at 127.0.0.1.");
        } else if (headers.containsKey("Origin") || !headers.containsKey(HEADER)) {
            return Optional.of("Circuits are not controlled from a browser. Use: rideout circuit");
        } else if (token.isPresent() && !same("Bearer " + token.get(), headers.getFirst("Authorization"))) {
            return Optional.of("The token is missing or wrong. Set RIDEOUT_TOKEN to the file's monitor.token.");
        }
        return Optional.empty();
    }

    private static boolean same(String expected, @Nullable String given) {
        return given != null && MessageDigest.isEqual(expected.getBytes(UTF_8), given.getBytes(UTF_8));
    }

    @Override
    public String toString() {
        return "Access";
    }
}
