package dev.rideout.outbox.consume;

import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Tells the inbox what is in the message behind an id, where a producer may have given that id to several.
 *
 * <p>A handler passes the inbox nothing but {@code delivery.id()}, so that very object is the link, for as long as the
 * handler runs and on whichever thread. An equal string from elsewhere is the application's own choice of what to do
 * once, and is left at that.
 */
public final class Fingerprints {
    private static final Map<String, Supplier<byte[]>> UNDER_WAY = Collections.synchronizedMap(new IdentityHashMap<>());

    private Fingerprints() {}

    /** The digest is at most 32 bytes long, and is worked out only if an inbox asks. */
    public static void attach(String id, Supplier<byte[]> digest) {
        UNDER_WAY.put(id, digest);
    }

    public static void detach(String id) {
        UNDER_WAY.remove(id);
    }

    /** Null if the id alone names its message. */
    public static byte @Nullable [] of(String id) {
        Supplier<byte[]> digest = UNDER_WAY.get(id);
        return digest == null ? null : digest.get();
    }
}
