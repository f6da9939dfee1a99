package dev.rideout.rabbitmq;

import com.rabbitmq.client.AMQP;
import dev.rideout.outbox.engine.Culprit;
import dev.rideout.outbox.engine.Decision;
import dev.rideout.outbox.engine.Dispatcher;
import dev.rideout.outbox.engine.KeyedQueue;
import dev.rideout.outbox.engine.Line;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * An ordered consumer's storage. A message stays in memory and in the engine's queue, while its receipt is exchanged
 * for that of a copy.
 *
 * <p>The order rests on two things. A message is moved only with all earlier ones of its key. And each has a numbered
 * place, by which the next reader sorts the whole queue before it reads the main one.
 */
final class WaitingQueue implements Storage {
    /** All that is stored is in memory too. */
    static final long ROOM = 32L << 20;

    /** About what the objects of one message take. With it, fewer fit than a subscription can hold twice over. */
    private static final int OVERHEAD = 1536;

    /** A shorter wait is over before its copy would be of use. */
    private static final Duration SHORTEST_STORED = Duration.ofMillis(100);

    /** Under an alarm nothing can be stored, and handling messages is what ends the alarm. */
    private static final Duration LONGEST_WAIT_FOR_COPY = Duration.ofSeconds(5);

    private static final long AFTER_FAILURE_MILLIS = 1000;

    private record Copy(Held held, Receipt replaced, long place, Progress progress) {}

    private final Dispatcher<Held> dispatcher;
    private final KeyedQueue<Held> queue;
    private final Queues.Tier tier;
    private final int prefetch;
    private final Copier copier;
    private final Trouble copying;
    private final Executor threads;
    private volatile @Nullable WaitingSubscription subscription;

    // The dispatcher's lock guards the rest.
    private final Set<Held> inMainQueue = new LinkedHashSet<>();
    private final Map<Held, Long> places = new HashMap<>();

    /** Those to write even if there is no room. They are redelivered ones, so at most a prefetch is added. */
    private final Set<Held> urgent = new LinkedHashSet<>();

    /** Those whose attempts have changed. */
    private final Set<Held> changed = new LinkedHashSet<>();

    /**
     * Those that were in the prefetch when one of them was unavailable, though others had just succeeded. The engine
     * lets newer messages go ahead of them, so those must be able to come.
     */
    private final Set<Held> doubted = new HashSet<>();

    /** Suspects that are running. Their copies say that they crashed, which stands only if they do. */
    private final Set<Held> onTrial = new HashSet<>();

    private CompletableFuture<Boolean> nextRound = new CompletableFuture<>();
    private long nextPlace;
    private long weight;
    private boolean writing;
    private boolean wanted;
    private boolean failing;
    private boolean lacksRoom;

    WaitingQueue(Storage.Parts parts) {
        dispatcher = parts.dispatcher();
        queue = parts.queue();
        tier = parts.queues().waiting();
        prefetch = parts.prefetch();
        copier = parts.copier();
        copying = parts.copying();
        threads = parts.threads();
    }

    @Override
    public void open(Session session, Session.Sink sink) throws IOException, InterruptedException {
        WaitingSubscription opened = new WaitingSubscription(session, tier, sink);
        subscription = opened;
        opened.load();
    }

    @Override
    public boolean isOverfull() {
        return dispatcher.get(() -> weight > ROOM);
    }

    @Override
    public void admit(Held held, boolean afterCrash, long now) {
        if (afterCrash && held.progress.crashes() == 0) {
            held.progress = held.progress.withCrashes(1);
        }
        held.suspect = held.progress.crashes() > 0;
        queue.add(held, held.key, held.progress.history(), held.progress.waitLeft(), now);
        readmit(held, held.message);
    }

    @Override
    public void readmit(Held held, Received delivery) {
        Receipt receipt = held.receipt;
        if (receipt != null && receipt.isOfCopy()) {
            long place = delivery.number(Received.PLACE, nextPlace);
            nextPlace = Math.max(nextPlace, place + 1);
            store(held, place);
        } else {
            inMainQueue.add(held);
        }
        if (delivery.deliveries() > 0) {
            urgent.add(held);
            write();
        } else if (isHeldUp(held) && inMainQueue.size() * 2 >= prefetch && !lacksRoom) {
            write();
        }
    }

    @Override
    public void failed(KeyedQueue.Ending<Held> ending, long now) {
        if (ending.decision() instanceof Decision.Retry retry && retry.after().compareTo(SHORTEST_STORED) >= 0) {
            changed.add(ending.work());
        } else if (ending.culprit() == Culprit.UNKNOWN && inMainQueue.contains(ending.work())) {
            doubted.addAll(inMainQueue);
        }
        write();
    }

    @Override
    public void finished(Held held) {
        inMainQueue.remove(held);
        doubted.remove(held);
        urgent.remove(held);
        changed.remove(held);
        onTrial.remove(held);
        if (places.remove(held) != null) {
            weight -= weightOf(held);
            if (lacksRoom) {
                write();
            }
        }
    }

    @Override
    public List<Held> disconnect() {
        List.of(inMainQueue, doubted, urgent, changed, onTrial).forEach(Set::clear);
        places.clear();
        weight = 0;
        lacksRoom = false;
        return List.of();
    }

    @Override
    public void beforeRun(Held suspect) throws InterruptedException {
        rewrite(suspect, true);
    }

    @Override
    public void afterRun(Held suspect) throws InterruptedException {
        rewrite(suspect, false);
    }

    private void rewrite(Held suspect, boolean running) throws InterruptedException {
        dispatcher.change(() -> {
            if (suspect.receipt != null && (running ? onTrial.add(suspect) : onTrial.remove(suspect))) {
                urgent.add(suspect);
            }
        });
        flush(LONGEST_WAIT_FOR_COPY);
    }

    @Override
    public void flush(Duration patience) throws InterruptedException {
        CompletableFuture<Boolean> round = dispatcher.get(() -> {
            if (dispatcher.isStopping()) {
                // A run that a clean stop cuts short is no crash.
                urgent.addAll(onTrial);
                onTrial.clear();
            }
            write();
            return failing ? CompletableFuture.completedFuture(false) : nextRound;
        });
        try {
            round.get(patience.toNanos(), TimeUnit.NANOSECONDS);
        } catch (ExecutionException | TimeoutException late) {
            // The message is still in the broker, only with less of its progress.
        }
    }

    /** Whether it waits for more than its turn. Only the head of a key fails, and it is the first to be stored. */
    private boolean isHeldUp(Held held) {
        Line<Held> line = held.key == null ? null : queue.line(held.key);
        Held head = line == null ? held : line.head();
        return head.progress.history().hasFailed() || places.containsKey(head) || doubted.contains(head);
    }

    private void store(Held held, long place) {
        inMainQueue.remove(held);
        doubted.remove(held);
        if (places.put(held, place) == null) {
            weight += weightOf(held);
        }
    }

    private static long weightOf(Held held) {
        return OVERHEAD + held.message.size();
    }

    /** Has a round of writes begin after now. One thread makes them, so that places are taken in order. */
    private void write() {
        wanted = true;
        if (!writing) {
            threads.execute(this::writeRounds);
            writing = true;
        }
    }

    private void writeRounds() {
        for (CompletableFuture<Boolean> round; (round = dispatcher.get(this::beginRound)) != null; ) {
            WaitingSubscription current = subscription;
            List<Copy> copies = dispatcher.get(this::plan);
            boolean written = current == null || copies.isEmpty() || write(current, copies);
            dispatcher.change(() -> {
                failing = !written;
                wanted |= !written;
            });
            round.complete(written);
            try {
                Thread.sleep(written ? 0 : AFTER_FAILURE_MILLIS);
            } catch (InterruptedException closing) {
                return;
            }
        }
    }

    private @Nullable CompletableFuture<Boolean> beginRound() {
        writing = wanted;
        wanted = false;
        CompletableFuture<Boolean> round = nextRound;
        if (writing) {
            nextRound = new CompletableFuture<>();
        }
        return writing ? round : null;
    }

    private List<Copy> plan() {
        List<Held> chosen = new ArrayList<>();
        Set<Held> due = new LinkedHashSet<>(urgent);
        due.addAll(changed);
        due.stream().filter(places::containsKey).forEach(chosen::add);
        chosen.addAll(chooseFromMainQueue());
        List<Copy> copies = new ArrayList<>();
        for (Held held : chosen) {
            Receipt receipt = held.receipt;
            if (receipt != null) {
                Long place = places.get(held);
                Progress progress = onTrial.contains(held) ? held.progress.crashed() : held.progress;
                copies.add(new Copy(held, receipt, place == null ? nextPlace++ : place, progress));
            }
        }
        urgent.clear();
        changed.clear();
        return copies;
    }

    private List<Held> chooseFromMainQueue() {
        Map<Object, Held> lastUrgent = new HashMap<>();
        inMainQueue.stream().filter(urgent::contains).forEach(held -> lastUrgent.put(orderOf(held), held));
        boolean crowded = inMainQueue.stream().filter(this::isHeldUp).count() * 2 >= prefetch;
        Set<Object> passedOver = new HashSet<>();
        List<Held> chosen = new ArrayList<>();
        long room = ROOM - weight;
        lacksRoom = false;
        for (Held held : inMainQueue) {
            boolean must = lastUrgent.containsKey(orderOf(held));
            lastUrgent.remove(orderOf(held), held);
            boolean should =
                    (changed.contains(held) || (crowded && isHeldUp(held))) && !passedOver.contains(orderOf(held));
            if (must || (should && weightOf(held) <= room)) {
                chosen.add(held);
                room -= weightOf(held);
            } else {
                passedOver.add(orderOf(held));
                lacksRoom |= should;
            }
        }
        return chosen;
    }

    private static Object orderOf(Held held) {
        return held.key == null ? held : held.key;
    }

    /** Returns false if it is worth another try. */
    private boolean write(WaitingSubscription current, List<Copy> copies) {
        Map<Copy, CompletableFuture<Receipt>> sent = new HashMap<>();
        Set<Object> stopped = new HashSet<>();
        Throwable failure = null;
        try {
            int frameMax = copier.frameMax();
            for (Copy copy : copies) {
                Received message = copy.held().message;
                String token = current.newToken();
                AMQP.BasicProperties properties = Copies.waiting(
                                message, copy.progress(), copy.place(), token, frameMax)
                        .orElse(null);
                if (properties == null) {
                    stopped.add(orderOf(copy.held()));
                } else if (copy.replaced().session().isAlive()
                        && (copy.replaced().isOfCopy() || !stopped.contains(orderOf(copy.held())))) {
                    sent.put(copy, current.put(copier, token, properties, message.body));
                }
            }
        } catch (IOException | RuntimeException e) {
            failure = e;
        }
        stopped.clear();
        for (Copy copy : copies) {
            Receipt receipt = null;
            try {
                receipt = sent.containsKey(copy) ? sent.get(copy).join() : null;
            } catch (RuntimeException e) {
                failure = e.getCause() == null ? e : e.getCause();
            }
            exchange(copy, receipt, stopped, failure != null);
        }
        if (failure == null) {
            copying.over();
        } else if (current.isAlive()) {
            copying.met(failure);
        }
        return failure == null || !current.isAlive();
    }

    /** A copy is given up if its message has finished meanwhile, or if an earlier one of its key has stayed behind. */
    private void exchange(Copy copy, @Nullable Receipt receipt, Set<Object> stopped, boolean tryAgain) {
        Held held = copy.held();
        dispatcher.change(() -> {
            boolean current = copy.replaced().equals(held.receipt);
            if (current && receipt != null && (copy.replaced().isOfCopy() || !stopped.contains(orderOf(held)))) {
                held.receipt = receipt;
                store(held, copy.place());
                copy.replaced().acknowledge();
                return;
            }
            if (receipt != null) {
                receipt.acknowledge();
            }
            if (current && !copy.replaced().isOfCopy()) {
                stopped.add(orderOf(held));
            }
            if (current && tryAgain) {
                urgent.add(held);
            }
        });
    }
}
