package dev.rideout.outbox.relay;

/** One of the things that a relay runs. */
public interface Part {
    /** How far a single run has come. */
    enum Progress {
        WORKING,
        /** Nothing that was waiting is left, but for what waits behind a dead letter. */
        DONE,
        /** Work is left, and has stood still for a while. */
        STUCK
    }

    void start();

    /** Begins no new work, and returns at once. */
    void stop();

    /** Waits until the deadline, on {@link System#nanoTime}, for work under way, and then releases everything. */
    void close(long deadline);

    Progress progress();
}
