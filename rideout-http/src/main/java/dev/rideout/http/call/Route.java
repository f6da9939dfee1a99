package dev.rideout.http.call;

import java.util.Objects;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What a request asks of its origin. It keeps only hashes, since an address may be long and may hold a secret.
 *
 * @param pattern stands for the method and the path, with ids left out
 * @param address stands for the exact path and query
 */
public record Route(int pattern, int address) {
    /** A segment that is a number, or that has a digit among eight or more characters, as a UUID does. */
    private static final Pattern ID = Pattern.compile("(?<=/)(?:\\d++|(?=[^/\\d]*+\\d)[^/]{8,}+)(?=/|$)");

    public static Route of(String method, String path, @Nullable String query) {
        String rooted = path.isEmpty() ? "/" : path;
        return new Route(Objects.hash(method, ID.matcher(rooted).replaceAll("*")), Objects.hash(rooted, query));
    }
}
