package dev.rideout.http.jdk;

import dev.rideout.http.balance.Origin;
import dev.rideout.http.call.Attempt;
import dev.rideout.http.call.Reply;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.http.HttpClient.Redirect;
import java.net.http.HttpRequest;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;

/** Follows redirects by the JDK's rules. Left to the JDK, a failure to connect could hide an earlier hop. */
final class Redirects {
    private static final Set<Integer> STATUSES = Set.of(301, 302, 303, 307, 308);
    private static final Set<String> FOR_ONE_ORIGIN =
            Set.of("authorization", "proxy-authorization", "cookie", "origin", "referer", "host");
    private static final int MOST_HOPS = Integer.getInteger("jdk.httpclient.redirects.retrylimit", 5);

    private Redirects() {}

    /** The hop that follows a reply; empty if the reply is the attempt's last. */
    static Optional<HttpRequest> next(Redirect policy, Attempt attempt, HttpRequest hop, Reply reply, int hops)
            throws InvalidException {
        int status = reply.status();
        if (policy == Redirect.NEVER || !STATUSES.contains(status) || hops >= MOST_HOPS) {
            return Optional.empty();
        }
        URI location = location(hop, reply);
        Origin from = Origin.of(hop.uri());
        Origin to =
                Origin.isHttp(location) ? attempt.redirect(Origin.of(location)).orElse(null) : null;
        if (to == null || (policy == Redirect.NORMAL && from.secure() && !to.secure())) {
            return Optional.empty();
        }
        boolean toGet = status == 303 || (status < 303 && hop.method().equals("POST"));
        HttpRequest.Builder next = HttpRequest.newBuilder(hop, (name, value) -> {
                    String header = name.toLowerCase(Locale.ROOT);
                    return (to.equals(from) || !FOR_ONE_ORIGIN.contains(header))
                            && !(toGet && header.startsWith("content-"));
                })
                .uri(to.rebase(location));
        return Optional.of((toGet ? next.GET().expectContinue(false) : next).build());
    }

    private static URI location(HttpRequest hop, Reply reply) throws InvalidException {
        String location = reply.header("Location");
        if (location == null) {
            throw new InvalidException();
        }
        try {
            return hop.uri().resolve(new URI(location));
        } catch (URISyntaxException e) {
            throw new InvalidException();
        }
    }

    /** It quotes no location, since one may hold a token. */
    static final class InvalidException extends IOException {
        InvalidException() {
            super("The server answered with a redirect that has no valid Location");
        }
    }
}
