package dev.rideout.outbox.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.GeneralSecurityException;
import java.util.Base64;
import java.util.List;
import java.util.StringJoiner;
import java.util.regex.Pattern;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** The symmetric signatures of Standard Webhooks 1.0.0, one for each secret. */
public final class Signer {
    private static final String ALGORITHM = "HmacSHA256";
    private static final String PREFIX = "whsec_";
    private static final String FORM = "secret must be whsec_ and then 24 to 64 random bytes in Base64,"
            + " such as the output of: openssl rand -base64 32";

    private final List<SecretKeySpec> keys;

    public Signer(String secrets) {
        keys = Pattern.compile("\\s+")
                .splitAsStream(secrets.strip())
                .map(Signer::key)
                .toList();
    }

    private static SecretKeySpec key(String secret) {
        if (!secret.startsWith(PREFIX)) {
            throw new IllegalArgumentException(FORM);
        }
        byte[] bytes;
        try {
            bytes = Base64.getDecoder().decode(secret.substring(PREFIX.length()));
        } catch (IllegalArgumentException showsPartOfTheSecret) {
            throw new IllegalArgumentException(FORM);
        }
        if (bytes.length < 24 || bytes.length > 64) {
            throw new IllegalArgumentException(FORM);
        }
        return new SecretKeySpec(bytes, ALGORITHM);
    }

    /** The value of {@code webhook-signature}. */
    String sign(String id, String timestamp, byte[] payload) {
        StringJoiner signatures = new StringJoiner(" ");
        try {
            Mac mac = Mac.getInstance(ALGORITHM);
            for (SecretKeySpec key : keys) {
                mac.init(key);
                mac.update((id + "." + timestamp + ".").getBytes(UTF_8));
                signatures.add("v1," + Base64.getEncoder().encodeToString(mac.doFinal(payload)));
            }
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("Every Java runtime has " + ALGORITHM, e);
        }
        return signatures.toString();
    }
}
