package dev.rideout.jdbc.dialect;

/**
 * The server's end of one physical connection.
 *
 * @param id names this backend and never another, also after a restart; empty where it can't be reached by name, as
 *     behind a pooler
 * @param server changes when the server restarts or another takes its place
 * @param cluster is shared by a primary and its replicas and by nothing else; empty if unknown
 * @param clockMillis the server's time at the handshake
 */
public record Backend(String id, String server, String cluster, Role role, long clockMillis) {
    /** What the server can do. */
    public enum Role {
        PRIMARY,
        /** Takes no writes. */
        REPLICA,
        /** Runs in this process, so no reply can be lost. */
        EMBEDDED
    }
}
