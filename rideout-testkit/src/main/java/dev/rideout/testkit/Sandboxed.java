package dev.rideout.testkit;

/** A server that is one process in one {@link Sandbox}. */
abstract class Sandboxed implements ServerProcess {
    final Sandbox sandbox;

    Sandboxed(String name) {
        sandbox = new Sandbox(name);
    }

    @Override
    public int port() {
        return sandbox.port();
    }

    @Override
    public void kill() {
        sandbox.exclusively(sandbox::kill);
    }

    @Override
    public boolean isRunning() {
        return sandbox.isRunning();
    }

    @Override
    public void close() {
        sandbox.close();
    }
}
