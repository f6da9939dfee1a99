package dev.rideout.jdbc.sql;

/** What a statement does to stored data and to its transaction. Of two effects, the later constant is the stronger. */
public enum Effect {
    /** Only reads. */
    READ,
    /** Changes the connection or the transaction but no data: SET, SAVEPOINT, LOCK TABLE. */
    LOCAL,
    /** Writes, within a transaction that it can't end. */
    WRITE,
    /** As {@link #WRITE} in a transaction. In autocommit it must run bare, and commits as it likes: CALL, VACUUM. */
    STANDALONE,
    /** Starts a transaction. */
    BEGIN,
    /** Rolls the whole transaction back. */
    ROLLBACK,
    /** Commits the transaction, and does nothing else. */
    COMMIT,
    /** May commit at any point: DDL on most databases, a script with a COMMIT in it, anything not recognised. */
    MAY_COMMIT;

    public boolean atLeast(Effect other) {
        return compareTo(other) >= 0;
    }

    /** The effect of running both in one call. */
    Effect and(Effect other) {
        Effect stronger = atLeast(other) ? this : other;
        return stronger.atLeast(BEGIN) ? MAY_COMMIT : stronger;
    }
}
