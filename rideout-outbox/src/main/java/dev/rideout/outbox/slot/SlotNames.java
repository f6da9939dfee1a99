package dev.rideout.outbox.slot;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.UUID;

/** What a CDC relay and those who clear up after it must agree on. */
public final class SlotNames {
    /** The key of the advisory lock that a relay holds from before it creates the slot until it streams from it. */
    public static final String LOCK = "pg_catalog.hashtextextended(?, 0)";

    private SlotNames() {}

    /** Of the slot and the publication. A slot's name has 63 characters at most, and is unique across databases. */
    public static String of(String database, String schema) {
        return "rideout_" + schema.substring(0, Math.min(schema.length(), 40)) + "_"
                + UUID.nameUUIDFromBytes((database + "." + schema).getBytes(UTF_8))
                        .toString()
                        .substring(0, 8);
    }
}
