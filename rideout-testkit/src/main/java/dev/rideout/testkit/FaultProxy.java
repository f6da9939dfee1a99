package dev.rideout.testkit;

import dev.rideout.testkit.child.Ports;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Collectors;

/**
 * A TCP proxy on loopback that breaks connections on demand. It is safe to use from any thread.
 *
 * <pre>{@code
 * try (FaultProxy proxy = FaultProxy.before(server)) {
 *     Fault fault = proxy.dropReply(RequestMatcher.commit(), 1);
 *     runTransfers(server.url(proxy));
 *     assertEquals(1, fault.fired());
 * }
 * }</pre>
 */
public final class FaultProxy implements AutoCloseable {
    private static final int MAX_CONNECTIONS = 1024;

    private enum Admission {
        FORWARD,
        REFUSE,
        IGNORE
    }

    private final ServerSocket listener;
    private final Protocol protocol;
    private final Set<Flow> flows = ConcurrentHashMap.newKeySet();
    private final List<Fault> faults = new CopyOnWriteArrayList<>();
    private final AtomicInteger accepted = new AtomicInteger();
    private final AtomicInteger fired = new AtomicInteger();
    private final Flow.Owner owner = new Bookkeeper();
    /** Keeps a connection from slipping between a change of admission and the sweep that follows it. */
    private final ReentrantLock admitting = new ReentrantLock();

    private volatile InetSocketAddress target;
    private Admission admission = Admission.FORWARD;

    private FaultProxy(InetSocketAddress target, Protocol protocol) throws IOException {
        this.target = target;
        this.protocol = protocol;
        listener = new ServerSocket(0, MAX_CONNECTIONS, Ports.loopback());
    }

    /** Starts a proxy in front of a private server. */
    public static FaultProxy before(DatabaseServer server) {
        return start(DatabaseServer.HOST, server.port(), server.protocol());
    }

    /** Starts a proxy on a free loopback port. While the target is down, clients are accepted and then reset. */
    public static FaultProxy start(String host, int port, Protocol protocol) {
        InetSocketAddress target = new InetSocketAddress(host, port);
        if (target.isUnresolved()) {
            throw new IllegalArgumentException("Unknown host: " + host);
        }
        try {
            FaultProxy proxy = new FaultProxy(target, protocol);
            spawn(proxy::acceptAll);
            return proxy;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The port on {@value DatabaseServer#HOST} that clients connect to. */
    public int port() {
        return listener.getLocalPort();
    }

    /** How many connections clients have attempted, refused ones included. */
    public int accepted() {
        return accepted.get();
    }

    /** How many connections are open now. */
    public int connections() {
        return flows.size();
    }

    /** The sum of {@link Fault#fired()} over every fault that was ever armed here. */
    public int fired() {
        return fired.get();
    }

    /** Sends a reset to both ends of every connection, and returns how many there were. */
    public int resetAll() {
        List<Flow> victims = List.copyOf(flows);
        victims.forEach(Flow::reset);
        return victims.size();
    }

    /** Resets each new connection at its first byte, until {@link #heal()}. Existing ones go on. */
    public void refuse() {
        admit(Admission.REFUSE);
    }

    /**
     * Makes existing connections pass on neither bytes nor a close, as when a firewall forgets them, and returns how
     * many there were. They stay so until {@link #resetAll()}. New connections work.
     */
    public int silenceExisting() {
        List<Flow> victims = List.copyOf(flows);
        victims.forEach(Flow::silence);
        return victims.size();
    }

    /** As {@link #silenceExisting()}, and until {@link #heal()} new connections are accepted and never answered. */
    public int silenceAll() {
        admit(Admission.IGNORE);
        return silenceExisting();
    }

    /** Sends new connections to another port of the same host, as when an address moves. Existing ones go on. */
    public void redirect(int port) {
        target = new InetSocketAddress(target.getAddress(), port);
    }

    /** Forwards new connections again. Armed faults stay armed. */
    public void admit() {
        admit(Admission.FORWARD);
    }

    /** Forwards new connections again, and cancels every armed fault. */
    public void heal() {
        faults.clear();
        admit();
    }

    /** Resets both ends in place of delivering a matching request, so many times. */
    public Fault dropRequest(RequestMatcher matcher, int times) {
        return arm(Fault.matching(matcher, times, new Blow.DropRequest()));
    }

    /** Delivers a matching request, waits for the server's answer, and resets both ends in its place. */
    public Fault dropReply(RequestMatcher matcher, int times) {
        return arm(Fault.matching(matcher, times, new Blow.DropReply()));
    }

    /** Resets the client at once, keeps the server's side open, and delivers the matching request after a delay. */
    public Fault deliverLate(RequestMatcher matcher, Duration delay, int times) {
        if (delay.isNegative()) {
            throw new IllegalArgumentException("The delay must not be negative: " + delay);
        }
        return arm(Fault.matching(matcher, times, new Blow.DeliverLate(delay)));
    }

    /**
     * Resets a connection at each of these message boundaries. They are counted from 1, from now on, across all
     * connections and their logins. A request passes two: one before it is delivered, and one after it was answered.
     * So {@code cutAt(4, 4 + n)} drops the reply to the second request, then cuts the recovery at its n-th boundary.
     */
    public Fault cutAt(int... boundaries) {
        if (Arrays.stream(boundaries).anyMatch(boundary -> boundary < 1)) {
            throw new IllegalArgumentException("Boundaries count from 1: " + Arrays.toString(boundaries));
        }
        return arm(Fault.atBoundaries(Arrays.stream(boundaries).boxed().collect(Collectors.toSet())));
    }

    /** Stops listening and resets every connection. */
    @Override
    public void close() {
        admit(Admission.REFUSE);
        flows.forEach(Flow::destroy);
        try {
            listener.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Fault arm(Fault fault) {
        faults.removeIf(Fault::isCancelled);
        faults.add(fault);
        return fault;
    }

    private void admit(Admission next) {
        admitting.lock();
        try {
            admission = next;
        } finally {
            admitting.unlock();
        }
    }

    private void acceptAll() {
        try {
            while (true) {
                open(listener.accept());
            }
        } catch (IOException e) {
            if (!listener.isClosed()) {
                close();
                throw new UncheckedIOException(e);
            }
        }
    }

    private void open(Socket client) {
        accepted.incrementAndGet();
        admitting.lock();
        try {
            if (flows.size() >= MAX_CONNECTIONS) {
                Flow.reset(client);
                return;
            }
            if (admission == Admission.REFUSE) {
                spawn(() -> Flow.turnAway(client));
                return;
            }
            Flow flow = new Flow(client, protocol.newConversation(), owner);
            if (admission == Admission.IGNORE) {
                flow.silence();
            }
            flows.add(flow);
            spawn(() -> flow.run(target, FaultProxy::spawn));
        } finally {
            admitting.unlock();
        }
    }

    private static void spawn(Runnable work) {
        Thread thread = new Thread(work, "rideout-fault-proxy");
        thread.setDaemon(true);
        thread.start();
    }

    private final class Bookkeeper implements Flow.Owner {
        /** Faults are asked in the order in which they were armed, and the first that wants the request has it. */
        @Override
        public Optional<Flow.Strike> strike(Request request) {
            for (Fault fault : faults) {
                Optional<Blow> blow = fault.isCancelled() ? Optional.empty() : fault.claim(request);
                if (blow.isPresent()) {
                    return Optional.of(new Flow.Strike(fault, blow.get()));
                }
            }
            return Optional.empty();
        }

        @Override
        public void struck(Fault fault) {
            fired.incrementAndGet();
            fault.struck();
        }

        @Override
        public void ended(Flow flow) {
            flows.remove(flow);
        }
    }
}
