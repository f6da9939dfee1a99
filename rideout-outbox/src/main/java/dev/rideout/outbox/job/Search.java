package dev.rideout.outbox.job;

/** One stretch of a type's waiting jobs: those that came due after one time and by another, on the database's clock. */
record Search(Among among, long after, long upTo) {
    enum Among {
        /** Jobs that haven't run, and that nothing speaks against. */
        NEW,
        /** Jobs that haven't run, and that were waiting behind one that failed. */
        OLDEST_DOUBTED,
        /** The same from the other end, where a healthy job is that came just after a heap of bad ones. */
        NEWEST_DOUBTED,
        /** Jobs that have run before. */
        RETRIES
    }

    /** Whether its jobs get only some of the places. */
    boolean isSuspect() {
        return among != Among.NEW;
    }
}
