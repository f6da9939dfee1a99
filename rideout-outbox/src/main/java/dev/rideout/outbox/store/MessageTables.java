package dev.rideout.outbox.store;

import java.util.List;
import java.util.stream.Stream;

/** The tables of messages. A released version's steps never change: a change is a new version. */
public final class MessageTables {
    /** The most that a payload may hold, also when plain SQL adds it. */
    public static final int LARGEST_PAYLOAD = 8 << 20;

    /** The most that a message's headers may hold, as JSON. */
    public static final int LARGEST_HEADERS = 64 << 10;

    public static final Format FORMAT = new Format("outbox", List.of(MessageTables::version1));

    /** The columns that a message keeps wherever it moves. */
    static final String MESSAGE = "id, aggregatetype, aggregateid, type, headers, payload, added_ms";

    private MessageTables() {}

    private static List<String> version1(Dialect dialect) {
        String message = """
                id {uuid} NOT NULL,
                aggregatetype VARCHAR(255) NOT NULL,
                aggregateid VARCHAR(255),
                type VARCHAR(255),
                headers {text},
                payload {bytes} NOT NULL,
                added_ms BIGINT NOT NULL,
                """;
        String queued = """
                destination BIGINT NOT NULL,
                pos BIGINT NOT NULL,
                key_hash INTEGER NOT NULL,
                bytes INTEGER NOT NULL,
                attempts INTEGER NOT NULL DEFAULT 0,
                """ + message;
        return Stream.of(
                        dialect.table("outbox", """
                                seq {identity} PRIMARY KEY,
                                id {uuid} NOT NULL DEFAULT ({new_uuid}),
                                aggregatetype VARCHAR(255) NOT NULL,
                                aggregateid VARCHAR(255),
                                type VARCHAR(255),
                                headers {text},
                                payload {bytes} NOT NULL,
                                added_ms BIGINT NOT NULL DEFAULT ({now}),
                                CONSTRAINT outbox_size CHECK (
                                    OCTET_LENGTH(payload) <= 8388608 AND OCTET_LENGTH(headers) <= 65536)"""),
                        dialect.table("outbox_router", "only_row INTEGER PRIMARY KEY,\nlast_pos BIGINT NOT NULL"),
                        List.of(Format.seed("outbox_router", "1, 0", "only_row = 1")),
                        dialect.table("outbox_destination", """
                                destination {identity} PRIMARY KEY,
                                name VARCHAR(64) NOT NULL UNIQUE,
                                epoch BIGINT NOT NULL"""),
                        dialect.table("outbox_topic", """
                                destination BIGINT NOT NULL,
                                topic VARCHAR(255) NOT NULL,
                                PRIMARY KEY (destination, topic)"""),
                        dialect.table("outbox_claim", """
                                destination BIGINT NOT NULL,
                                relay VARCHAR(36) NOT NULL,
                                lanes INTEGER NOT NULL,
                                beat BIGINT NOT NULL,
                                expires_ms BIGINT NOT NULL,
                                PRIMARY KEY (destination, relay)"""),
                        dialect.table(
                                "outbox_pending",
                                queued + "due_ms BIGINT NOT NULL DEFAULT 0,\nPRIMARY KEY (destination, pos)"),
                        dialect.table(
                                "outbox_dead",
                                queued + """
                                        holds_key BOOLEAN NOT NULL,
                                        parked_ms BIGINT NOT NULL,
                                        error {text} NOT NULL,
                                        detail {text} NOT NULL,
                                        PRIMARY KEY (destination, pos)""",
                                "outbox_dead_key (key_hash, destination)",
                                "outbox_dead_id (id)"),
                        dialect.table("outbox_unwanted", "pos BIGINT NOT NULL,\n" + message + "PRIMARY KEY (pos)"))
                .flatMap(List::stream)
                .toList();
    }
}
