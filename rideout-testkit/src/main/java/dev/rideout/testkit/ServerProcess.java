package dev.rideout.testkit;

/**
 * A real server in a child process, on a loopback port and in a temporary folder of its own.
 *
 * <pre>{@code
 * try (ServerProcess pooler = PgBouncer.before(database)) {
 *     pooler.kill();
 *     pooler.start();
 * }
 * }</pre>
 */
public interface ServerProcess extends AutoCloseable {
    /** The port, which stays the same across restarts. */
    int port();

    /** Starts a stopped or killed server on the same port and data, and returns when it takes connections. */
    void start();

    /** Shuts down cleanly, ending open connections, and returns when the server is gone. */
    void stop();

    /** Crashes the server: SIGKILL for all of its processes. Returns when they are gone. */
    void kill();

    /** Whether the server's process is alive. */
    boolean isRunning();

    /** Ends the server and deletes its data. The JVM's exit does so too. */
    @Override
    void close();
}
