package dev.rideout.cli.drill.outbox;

import dev.rideout.testkit.ServerProcess;

/** A process that the drill may kill. */
interface Killable {
    /** Sends SIGKILL, and returns when the process is gone. */
    void kill();

    /** Returns when the process says that it is ready. */
    void start();

    boolean isRunning();

    static Killable of(ServerProcess server) {
        return new Killable() {
            @Override
            public void kill() {
                server.kill();
            }

            @Override
            public void start() {
                server.start();
            }

            @Override
            public boolean isRunning() {
                return server.isRunning();
            }
        };
    }
}
