package dev.rideout.testkit;

/**
 * How a {@link FaultProxy} finds requests and answers in a stream of bytes.
 *
 * <pre>{@code
 * FaultProxy.start("127.0.0.1", 5432, Protocol.POSTGRESQL);
 * }</pre>
 */
public enum Protocol {
    /** PostgreSQL's protocol. A connection that turns to TLS is treated as {@link #OPAQUE}. */
    POSTGRESQL,
    /** The protocol of MariaDB and MySQL. With TLS or compression it is treated as {@link #OPAQUE}. */
    MYSQL,
    /** The protocol of H2's TCP server. */
    H2,
    /** Any protocol whose client speaks first and then waits for an answer. Its requests carry no SQL. */
    OPAQUE;

    Conversation newConversation() {
        return switch (this) {
            case POSTGRESQL -> new PostgresConversation();
            case MYSQL -> new MysqlConversation();
            case H2 -> new H2Conversation();
            case OPAQUE -> new OpaqueConversation();
        };
    }
}
