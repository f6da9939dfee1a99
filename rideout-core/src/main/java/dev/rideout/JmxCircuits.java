package dev.rideout;

import dev.rideout.spi.CircuitMXBean;
import dev.rideout.spi.Settings;
import java.lang.management.ManagementFactory;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import javax.management.InstanceAlreadyExistsException;
import javax.management.JMException;
import javax.management.ObjectName;
import javax.management.StandardMBean;

/**
 * Shows circuits in JMX as {@code dev.rideout:type=Circuit,name="…"}, where an operator can force them. The JDBC driver
 * adds one for {@code rideout.jmx=true}.
 *
 * <pre>{@code
 * payments.addListener(new JmxCircuits());
 * }</pre>
 */
public final class JmxCircuits implements Listener {
    private final Map<CircuitHandle, ObjectName> names = new ConcurrentHashMap<>();

    /** Registers with the platform's MBean server. */
    public JmxCircuits() {}

    @Override
    public void watch(CircuitHandle circuit) {
        names.computeIfAbsent(circuit, JmxCircuits::register);
    }

    @Override
    public void unwatch(CircuitHandle circuit) {
        ObjectName name = names.remove(circuit);
        try {
            if (name != null) {
                ManagementFactory.getPlatformMBeanServer().unregisterMBean(name);
            }
        } catch (JMException e) {
            throw new IllegalStateException(e);
        }
    }

    @Override
    public void on(Event event) {}

    private static ObjectName register(CircuitHandle circuit) {
        var bean = new StandardMBean(new Bean(circuit), CircuitMXBean.class, true);
        String name = "dev.rideout:type=Circuit,name=" + ObjectName.quote(circuit.name());
        for (int copy = 1; ; copy++) {
            try {
                return ManagementFactory.getPlatformMBeanServer()
                        .registerMBean(bean, new ObjectName(copy == 1 ? name : name + ",copy=" + copy))
                        .getObjectName();
            } catch (InstanceAlreadyExistsException e) {
                // Another circuit has this name, so the next number is tried.
            } catch (JMException e) {
                throw new IllegalStateException(e);
            }
        }
    }

    private record Bean(CircuitHandle circuit) implements CircuitMXBean {
        @Override
        public String getState() {
            return Settings.word(circuit.state());
        }

        @Override
        public String getForced() {
            return Settings.word(circuit.forced());
        }

        @Override
        public int getWaiting() {
            return circuit.waiting();
        }

        @Override
        public void forceOpen() {
            circuit.force(CircuitHandle.Force.OPEN);
        }

        @Override
        public void forceClosed() {
            circuit.force(CircuitHandle.Force.CLOSED);
        }

        @Override
        public void release() {
            circuit.force(CircuitHandle.Force.NONE);
        }
    }
}
