package dev.rideout.spi;

/** What {@link dev.rideout.JmxCircuits} shows of a {@link dev.rideout.CircuitHandle}, in types that any JMX client has. */
public interface CircuitMXBean {
    String getState();

    String getForced();

    int getWaiting();

    void forceOpen();

    void forceClosed();

    void release();
}
