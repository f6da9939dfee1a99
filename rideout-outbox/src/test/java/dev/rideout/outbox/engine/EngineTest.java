package dev.rideout.outbox.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Clock;
import dev.rideout.Event;
import dev.rideout.Policy;
import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Outcome;
import dev.rideout.spi.Gate;
import dev.rideout.testkit.clock.VirtualClock;
import java.net.ConnectException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The dispatcher, with its queue, rules and circuit, on the virtual clock. */
class EngineTest {
    private static final Outcome AWAY = Outcome.unavailable(new ConnectException());
    private static final Duration QUICK = Duration.ofMillis(5);

    private final VirtualClock clock = new VirtualClock();
    private final List<Event.Alert> alerts = new ArrayList<>();
    private KeyedQueue<Message> queue;
    private Dispatcher<Message> dispatcher;
    private Clock.Task nextStep = () -> {};
    private Outcome forAll;
    private int sent;

    private static final class Message implements Work {
        final Outcome outcome;
        final Duration takes;
        final long added;
        final List<Duration> waits = new ArrayList<>();
        long endedAt = -1;
        boolean parked;

        Message(Outcome outcome, Duration takes, long added) {
            this.outcome = outcome;
            this.takes = takes;
            this.added = added;
        }

        @Override
        public String id() {
            return "m" + added;
        }

        @Override
        public String topic() {
            return "t";
        }

        Duration latency() {
            return Duration.ofNanos(endedAt < 0 ? Long.MAX_VALUE : endedAt - added);
        }
    }

    private Gate gate(Policy policy) {
        return Gate.builder("test", policy)
                .isolated()
                .clock(clock)
                .random(new Random(1))
                .probe(() -> {})
                .listener(event -> {
                    if (event instanceof Event.Alert alert) {
                        alerts.add(alert);
                    }
                })
                .build();
    }

    private void start(Map<String, String> settings) {
        Policy policy = Policy.of(settings);
        queue = new KeyedQueue<>(new Rules(policy, new Random(1)), 16);
        dispatcher = new Dispatcher<>(queue, gate(policy), new Dispatcher.Owner<>() {
            @Override
            public CompletionStage<Outcome> send(Message message, int attempt) {
                sent++;
                CompletableFuture<Outcome> outcome = new CompletableFuture<>();
                Outcome answer = forAll == null ? message.outcome : forAll;
                clock.schedule(message.takes, () -> outcome.complete(answer));
                return outcome;
            }

            @Override
            public void ended(KeyedQueue.Ending<Message> ending, long now) {
                Message message = ending.work();
                if (ending.decision() instanceof Decision.Retry retry) {
                    message.waits.add(retry.after());
                } else if (!(ending.decision() instanceof Decision.Pause)) {
                    message.endedAt = now;
                    message.parked = ending.decision() instanceof Decision.Park;
                }
            }
        });
        dispatcher.onChange(() -> stepIn(0));
    }

    private void stepIn(long nanos) {
        nextStep.cancel();
        nextStep = nanos == Long.MAX_VALUE
                ? () -> {}
                : clock.schedule(Duration.ofNanos(nanos), () -> stepIn(dispatcher.step()));
    }

    private Message add(Outcome outcome, Duration takes) {
        Message message = new Message(outcome, takes, dispatcher.now());
        dispatcher.change(() -> queue.add(message, message, History.NONE, Duration.ZERO, dispatcher.now()));
        return message;
    }

    private List<Message> healthyTraffic(Duration time, Duration every) {
        List<Message> added = new ArrayList<>();
        for (long i = time.dividedBy(every); i > 0; i--) {
            added.add(add(Outcome.delivered(), QUICK));
            clock.advance(every);
        }
        return added;
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 10_000})
    void healthyMessagesKeepTheirLatencyBesideTenThousandThatAreRefusedOrTimeOut(int millis) {
        start(Map.of());
        for (int i = 0; i < 10_000; i++) {
            add(AWAY, Duration.ofMillis(millis));
        }
        healthyTraffic(Duration.ofSeconds(12), Duration.ofMillis(100));

        List<Message> healthy = healthyTraffic(Duration.ofMinutes(2), Duration.ofMillis(100));

        assertThat(healthy.stream().map(Message::latency).distinct()).containsExactly(QUICK);
    }

    @ParameterizedTest
    @ValueSource(ints = {200, 60_000})
    void aMessageWhoseOwnAddressIsGoneIsParkedAfterAboutAnHour(int millisBetweenOthers) {
        start(Map.of());
        Message gone = add(AWAY, Duration.ofSeconds(10));

        healthyTraffic(Duration.ofHours(2), Duration.ofMillis(millisBetweenOthers));

        assertThat(gone.parked).isTrue();
        assertThat(gone.waits).hasSize(9);
        assertThat(gone.latency()).isBetween(Duration.ofMinutes(45), Duration.ofMinutes(90));
    }

    @Test
    void anOutageParksNothingAndIsNoStormAndNamesOneMessage() {
        start(Map.of("max-attempts", "1"));
        healthyTraffic(Duration.ofSeconds(1), Duration.ofMillis(100));
        forAll = AWAY;
        List<Message> messages = healthyTraffic(Duration.ofMinutes(30), Duration.ofMillis(500));
        assertThat(sent).isLessThan(10 * 1800);

        forAll = null;
        clock.advance(Duration.ofSeconds(5));

        assertThat(messages).allMatch(message -> message.endedAt > 0 && !message.parked);
        assertThat(alerts)
                .extracting(Event.Alert::kind)
                .containsExactly(
                        Event.Alert.Kind.CIRCUIT_OPENED, Event.Alert.Kind.MESSAGE_STUCK, Event.Alert.Kind.RECOVERED);
    }

    @Test
    void aPartThatIsAwayUsesNoAttemptAndHoldsUpNobody() {
        start(Map.of("max-attempts", "1"));
        Message waiting = add(Outcome.unavailable(new PartialOutageException("no leader", null)), QUICK);

        List<Message> healthy = healthyTraffic(Duration.ofMinutes(2), Duration.ofMillis(100));

        assertThat(waiting.endedAt).isNegative();
        assertThat(healthy.stream().map(Message::latency).distinct()).containsExactly(QUICK);
        assertThat(alerts)
                .singleElement()
                .satisfies(alert -> assertThat(alert.message()).contains(waiting.id()));
    }

    @Test
    void oneCustomersRetryAfterHoldsUpOnlyThatMessage() {
        start(Map.of());
        healthyTraffic(Duration.ofSeconds(1), Duration.ofMillis(100));
        add(new Outcome.Unavailable(new ConnectException(), Duration.ofMinutes(1)), QUICK);
        int before = sent;

        List<Message> healthy = healthyTraffic(Duration.ofSeconds(150), Duration.ofMillis(100));

        assertThat(healthy.stream().map(Message::latency).distinct()).containsExactly(QUICK);
        assertThat(sent - before - healthy.size()).isEqualTo(3);
    }

    @Test
    void decorrelatedWaitsGrow() {
        start(Map.of("jitter", "decorrelated", "max-delay", "1h", "max-attempts", "20"));
        Message bad = add(new Outcome.Failed("bad", "", false), QUICK);

        clock.advance(Duration.ofDays(1));

        assertThat(bad.parked).isTrue();
        assertThat(bad.waits).hasSize(19).anyMatch(wait -> wait.toMillis() > 10 * 50);
    }

    @Test
    void theDispatchersThreadOutlivesAStepThatFails() throws InterruptedException {
        CountDownLatch failed = new CountDownLatch(1);
        CountDownLatch delivered = new CountDownLatch(1);
        queue = new KeyedQueue<>(new Rules(Policy.defaults(), new Random(1)), 1);
        dispatcher = new Dispatcher<>(queue, gate(Policy.defaults()), new Dispatcher.Owner<>() {
            @Override
            public boolean hasRoom(long now) {
                if (failed.getCount() > 0) {
                    failed.countDown();
                    throw new OutOfMemoryError("for a moment");
                }
                return true;
            }

            @Override
            public CompletionStage<Outcome> send(Message message, int attempt) {
                return CompletableFuture.completedFuture(message.outcome);
            }

            @Override
            public void ended(KeyedQueue.Ending<Message> ending, long now) {
                delivered.countDown();
            }
        });
        dispatcher.start();
        failed.await();

        add(Outcome.delivered(), QUICK);

        assertThat(delivered.await(10, TimeUnit.SECONDS)).isTrue();
        dispatcher.stop();
    }

    @Test
    void aHandlerThatHangsIsNamedWithinAMinute() throws InterruptedException {
        CountDownLatch began = new CountDownLatch(1);
        try (HandlerThreads threads = new HandlerThreads(delivery -> {
            began.countDown();
            new CountDownLatch(1).await();
        })) {
            threads.alertAt(gate(Policy.defaults()));
            threads.start("test", Policy.defaults());
            var unused =
                    threads.send(new Delivery("m-7", "t", "secret", null, Map.of(), new byte[0], Instant.EPOCH, 1));
            began.await();

            clock.advance(Duration.ofSeconds(50));
            assertThat(alerts).isEmpty();
            clock.advance(Duration.ofSeconds(10));
        }

        assertThat(alerts).singleElement().satisfies(alert -> {
            assertThat(alert.kind()).isEqualTo(Event.Alert.Kind.HANDLER_STUCK);
            assertThat(alert.message()).contains("m-7").doesNotContain("secret");
        });
    }
}
