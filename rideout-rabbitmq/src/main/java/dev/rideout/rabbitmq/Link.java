package dev.rideout.rabbitmq;

import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ConnectionFactory;
import dev.rideout.outbox.Outcome;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.Socket;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import javax.net.ssl.SSLSocket;
import org.jspecify.annotations.Nullable;

/**
 * The life of one connection. Any call of the client can block for good, so a thread of the link's own makes them all,
 * and is freed by closing the socket. A link never recovers: when it ends, all that is unanswered is unavailable.
 */
final class Link {
    private static final int GOODBYE_MILLIS = 1000;

    private interface Work {
        void run(Publisher publisher) throws IOException, InterruptedException;
    }

    /** Calls of the client. One that throws ends the link. */
    interface Call<T> {
        T on(Connection connection) throws IOException;
    }

    private record Task(CompletableFuture<Outcome> outcome, Work work) {}

    private final String name;
    private final ConnectionFactory factory;
    private final String exchange;
    private final Duration timeout;
    private final Thread writer;
    private final Thread closer;
    private final BlockingQueue<Task> tasks = new LinkedBlockingQueue<>();
    private final Set<Task> unanswered = ConcurrentHashMap.newKeySet();
    private final AtomicReference<@Nullable Outcome> ending = new AtomicReference<>();
    private final CompletableFuture<Boolean> over = new CompletableFuture<>();
    private volatile @Nullable Socket socket;
    private volatile @Nullable Connection connection;
    private volatile @Nullable Outcome alarm;

    private Link(String name, ConnectionFactory template, String exchange, Duration timeout) {
        this.name = name;
        this.exchange = exchange;
        this.timeout = timeout;
        factory = template.clone();
        factory.setSocketConfigurator(created -> {
            template.getSocketConfigurator().configure(created);
            adopt(created);
        });
        writer = daemon(this::write, name + "-writer");
        closer = daemon(this::closeSocket, name + "-closer");
    }

    /** Connects in the background. */
    static Link open(String name, ConnectionFactory factory, String exchange, Duration timeout) {
        Link link = new Link(name, factory, exchange, timeout);
        link.writer.start();
        return link;
    }

    static Thread daemon(Runnable body, String name) {
        Thread thread = new Thread(body, name);
        thread.setDaemon(true);
        return thread;
    }

    private void adopt(Socket created) throws IOException {
        socket = created;
        if (ending.get() != null) {
            throw new IOException("The connection is no longer wanted");
        }
        if (factory.isSSL() && !(created instanceof SSLSocket)) {
            throw new IOException("The factory asks for TLS, but its socket factory makes plain sockets");
        }
    }

    boolean isAlive() {
        // The client tells its listeners only once it has flushed, which a blocked write prevents.
        Connection current = connection;
        if (current != null && !current.isOpen()) {
            end(current.getCloseReason());
        }
        return ending.get() == null;
    }

    CompletableFuture<Outcome> publish(Publication message) {
        return submit(task(message));
    }

    private static Task task(Publication message) {
        return new Task(message.outcome, publisher -> publisher.publish(message));
    }

    CompletableFuture<Outcome> probe() {
        return perform(Publisher::probe);
    }

    /** Makes the call on the link's thread, and waits for no longer than the timeout. */
    <T> T ask(Call<T> call) throws IOException {
        CompletableFuture<T> answer = new CompletableFuture<>();
        Outcome end = await(perform(publisher -> answer.complete(call.on(publisher.connection()))));
        if (end instanceof Outcome.Unavailable unavailable) {
            throw Outages.checked(unavailable.cause());
        }
        return answer.join();
    }

    /** Has the call made on the link's thread, after those before it, and doesn't wait. */
    CompletableFuture<Outcome> tell(Call<?> call) {
        return perform(publisher -> call.on(publisher.connection()));
    }

    /** The action must not block. */
    void whenEnded(Runnable action) {
        var unused = over.thenRun(action);
    }

    /** Ends the link after the call, or after the patience. */
    void endAfter(Call<?> last, Duration patience) {
        try {
            perform(publisher -> last.on(publisher.connection()))
                    .get(TimeUnit.NANOSECONDS.convert(patience), TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (ExecutionException | TimeoutException unanswered) {
            // The link ends all the same.
        }
        end(new IOException("Closed"));
    }

    static <T> T await(CompletableFuture<T> outcome) throws IOException {
        try {
            return outcome.get();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("Interrupted while waiting for RabbitMQ");
        } catch (ExecutionException e) {
            throw Outages.checked(e.getCause() == null ? e : e.getCause());
        }
    }

    /** Throws what ended the link, if it has ended. */
    void check() throws IOException {
        if (!isAlive() && ending.get() instanceof Outcome.Unavailable unavailable) {
            throw Outages.checked(unavailable.cause());
        }
    }

    /** Submits work that has succeeded once it returns, unlike a message, which waits for its confirm. */
    private CompletableFuture<Outcome> perform(Work work) {
        CompletableFuture<Outcome> outcome = new CompletableFuture<>();
        return submit(new Task(outcome, publisher -> {
            work.run(publisher);
            outcome.complete(Outcome.delivered());
        }));
    }

    private CompletableFuture<Outcome> submit(Task task) {
        Outcome blocked = alarm;
        if (blocked != null) {
            return CompletableFuture.completedFuture(blocked);
        }
        unanswered.add(task);
        tasks.add(task);
        // Read after the task is listed, so that either this or end() answers it.
        Outcome ended = ending.get();
        if (ended != null) {
            task.outcome().complete(ended);
        }
        return task.outcome()
                .orTimeout(timeout.toMillis(), TimeUnit.MILLISECONDS)
                .handle((outcome, late) -> {
                    unanswered.remove(task);
                    return late == null ? outcome : timedOut();
                });
    }

    /**
     * Silence ends the link, unless an alarm explains it: this connection will hear when the alarm clears, while each
     * new one would leave the broker more copies to read.
     */
    private Outcome timedOut() {
        Outcome blocked = alarm;
        if (blocked != null) {
            return blocked;
        }
        Exception silence = new TimeoutException("RabbitMQ did not answer within " + timeout.toMillis() + " ms");
        end(silence);
        return Outcome.unavailable(silence);
    }

    private void write() {
        try {
            Connection opened = factory.newConnection(name);
            connection = opened;
            opened.addShutdownListener(this::end);
            opened.addBlockedListener(
                    reason -> alarm = Outcome.unavailable(new Outages.ResourceAlarmException(reason)),
                    () -> alarm = null);
            Publisher publisher = new Publisher(opened, exchange, message -> tasks.add(task(message)), this::end);
            while (ending.get() == null) {
                Task task = tasks.take();
                if (!task.outcome().isDone()) {
                    task.work().run(publisher);
                }
            }
        } catch (IOException | TimeoutException | InterruptedException | RuntimeException e) {
            end(e);
        } finally {
            end(new IOException("The thread that writes to RabbitMQ died"));
            Thread.interrupted();
            Connection opened = connection;
            if (opened != null) {
                opened.abort(GOODBYE_MILLIS);
            }
        }
    }

    /** Doesn't block. The first cause stands. */
    void end(Throwable cause) {
        Outcome outcome = Outcome.unavailable(Outages.named(cause));
        if (ending.compareAndSet(null, outcome)) {
            writer.interrupt();
            closer.start();
            unanswered.forEach(task -> task.outcome().complete(outcome));
            tasks.clear();
            over.complete(true);
        }
    }

    /** Lets the writer say goodbye, and then resets the socket under it. */
    private void closeSocket() {
        try {
            writer.join(GOODBYE_MILLIS);
            Socket current = socket;
            if (current != null) {
                try (current) {
                    // Without this, closing a TLS socket waits for a blocked write.
                    current.setSoLinger(true, 0);
                }
            }
        } catch (IOException | InterruptedException alreadyClosed) {
            // Every message has its outcome, so nobody is left to tell.
        }
    }

    void awaitEnd() {
        try {
            writer.join(2L * GOODBYE_MILLIS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
