package dev.rideout.outbox.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.rideout.outbox.Delivery;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpRequest;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Turns messages into requests. Immutable. */
public final class Requests {
    /** Begins text that a header can't carry as it is, as in RFC 8187. It is legal in a name as well as in a value. */
    private static final String ENCODED = "UTF-8''";

    private static final Pattern NAME = Pattern.compile("[-!#$%&'*+.^_`|~0-9A-Za-z]+");
    /** HTTP strips spaces from the ends of a value. */
    private static final Pattern VALUE = Pattern.compile("(?! )[ -~]*+(?<! )");
    /** Ours, and those that govern the connection or the framing. */
    private static final Pattern RESERVED = Pattern.compile(
            "idempotency-key|rideout-.*|webhook-(id|timestamp|signature)|connection|content-length|expect|host"
                    + "|http2-settings|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade",
            Pattern.CASE_INSENSITIVE);

    private static final String CONTENT_TYPE = "content-type";

    private final URI url;
    /** By name in lower case. */
    private final Map<String, String> fixed;

    private final @Nullable Signer signer;

    private Requests(URI url, Map<String, String> fixed, @Nullable Signer signer) {
        this.url = url;
        this.fixed = fixed;
        this.signer = signer;
    }

    public static Requests to(URI url) {
        if (!"http".equalsIgnoreCase(url.getScheme()) && !"https".equalsIgnoreCase(url.getScheme())) {
            throw new IllegalArgumentException("url must begin with http:// or https://");
        } else if (url.getRawAuthority() != null && url.getRawAuthority().contains("@")) {
            throw new IllegalArgumentException(
                    "url must not hold a user name or password: give an Authorization header instead");
        } else if (url.getHost() == null || url.getPort() == 0 || url.getPort() > 65535) {
            throw new IllegalArgumentException("url needs a valid host name, and any port must be from 1 to 65535");
        }
        return new Requests(url, Map.of(), null);
    }

    /** A name for an error message. It ends where a name can't go on, as a slip may have joined a secret to it. */
    public static String quote(String name) {
        return "'" + name.replaceFirst("(?s)[^-\\w.].*", "...") + "'";
    }

    public Requests withHeader(String name, String value) {
        if (!NAME.matcher(name).matches()) {
            throw new IllegalArgumentException("header " + quote(name) + " has a name that HTTP doesn't allow");
        } else if (RESERVED.matcher(name).matches()) {
            throw new IllegalArgumentException("header " + quote(name) + " is reserved for the webhook itself");
        } else if (!VALUE.matcher(value).matches()) {
            throw new IllegalArgumentException(
                    "header " + quote(name) + " must be printable ASCII, with no space or line break at either end");
        }
        Map<String, String> more = new HashMap<>(fixed);
        more.put(name.toLowerCase(Locale.ROOT), value);
        return new Requests(url, more, signer);
    }

    public Requests signedBy(Signer signer) {
        return new Requests(url, fixed, signer);
    }

    public boolean usesTls() {
        return "https".equalsIgnoreCase(url.getScheme());
    }

    /** The part of the URL that may be shown. */
    public String origin() {
        return url.getScheme() + "://" + url.getRawAuthority();
    }

    HttpRequest build(Delivery delivery, Instant now, Duration timeout) {
        HttpRequest.Builder request = HttpRequest.newBuilder(url)
                .timeout(timeout)
                .POST(HttpRequest.BodyPublishers.ofByteArray(delivery.payload()))
                .header(CONTENT_TYPE, "application/json");
        delivery.headers().forEach((name, value) -> {
            if (name.equalsIgnoreCase(CONTENT_TYPE)) {
                request.setHeader(CONTENT_TYPE, encode(value, VALUE));
            } else if (!RESERVED.matcher(name).matches()) {
                request.header(encode(name, NAME), encode(value, VALUE));
            }
        });
        fixed.forEach(request::setHeader);

        String id = encode(delivery.id(), VALUE);
        request.header("Idempotency-Key", id).header("Rideout-Topic", encode(delivery.topic(), VALUE));
        if (delivery.key() != null) {
            request.header("Rideout-Key", encode(delivery.key(), VALUE));
        }
        if (delivery.type() != null) {
            request.header("Rideout-Type", encode(delivery.type(), VALUE));
        }
        if (signer != null) {
            String timestamp = Long.toString(now.getEpochSecond());
            request.header("webhook-id", id)
                    .header("webhook-timestamp", timestamp)
                    .header("webhook-signature", signer.sign(id, timestamp, delivery.payload()));
        }
        return request.build();
    }

    /** Text that merely looks encoded is encoded too, so that decoding is never a guess. */
    private static String encode(String text, Pattern plain) {
        return plain.matcher(text).matches() && !text.regionMatches(true, 0, ENCODED, 0, ENCODED.length())
                ? text
                : ENCODED + URLEncoder.encode(text, UTF_8).replace("+", "%20");
    }
}
