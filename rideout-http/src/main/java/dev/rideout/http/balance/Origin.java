package dev.rideout.http.balance;

import java.net.URI;
import java.util.Locale;

/** A scheme, host and port in one spelling. It holds no user-info, path or query, so it is safe to log. */
public record Origin(String scheme, String host, int port) {
    /** Takes an IPv6 address with or without brackets, and -1 for the scheme's own port. */
    public Origin {
        scheme = scheme.toLowerCase(Locale.ROOT);
        host = host.toLowerCase(Locale.ROOT);
        host = host.contains(":") && !host.startsWith("[") ? "[" + host + "]" : host;
        port = port < 0 ? usualPort(scheme) : port;
    }

    /** The origin of a request's address. */
    public static Origin of(URI uri) {
        if (!isHttp(uri)) {
            throw new IllegalArgumentException("Expected an http or https address with a host");
        }
        return new Origin(uri.getScheme(), uri.getHost(), uri.getPort());
    }

    /** An origin from the user's settings, where anything more would silently be ignored. */
    public static Origin exactly(URI uri) {
        Origin origin = of(uri);
        boolean bare = uri.getRawPath().isEmpty() || uri.getRawPath().equals("/");
        if (!bare || uri.getRawUserInfo() != null || uri.getRawQuery() != null || uri.getRawFragment() != null) {
            throw new IllegalArgumentException("Give " + origin + " without user-info, path, query or fragment");
        }
        return origin;
    }

    /** Whether {@link #of} takes this address. */
    public static boolean isHttp(URI uri) {
        return uri.getHost() != null
                && ("http".equalsIgnoreCase(uri.getScheme()) || "https".equalsIgnoreCase(uri.getScheme()));
    }

    public boolean secure() {
        return scheme.equals("https");
    }

    /** The address of a path, already encoded, at this origin. */
    public URI resolve(String path) {
        return URI.create(this + path);
    }

    /** The same path and query at this origin. */
    public URI rebase(URI uri) {
        return of(uri).equals(this)
                ? uri
                : resolve(uri.getRawPath() + (uri.getRawQuery() == null ? "" : "?" + uri.getRawQuery()));
    }

    @Override
    public String toString() {
        return scheme + "://" + host + (port == usualPort(scheme) ? "" : ":" + port);
    }

    private static int usualPort(String scheme) {
        return scheme.equals("https") ? 443 : 80;
    }
}
