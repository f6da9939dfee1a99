package dev.rideout.spi;

import static dev.rideout.CircuitState.CLOSED;
import static dev.rideout.CircuitState.OPEN;
import static dev.rideout.CircuitState.RAMPING;
import static dev.rideout.CircuitState.RECONNECTING;
import static dev.rideout.Event.Alert.Kind.CIRCUIT_OPENED;
import static dev.rideout.Event.Alert.Kind.RECOVERED;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rideout.Bench;
import dev.rideout.CircuitOpenException;
import dev.rideout.Clock;
import dev.rideout.DeadlineExceededException;
import dev.rideout.Event;
import dev.rideout.ShedException;
import dev.rideout.testkit.clock.VirtualClock;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.net.ConnectException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A gate with a probe, used as the JDBC driver uses it. */
class GateTest {
    private final Bench bench = new Bench();
    private final VirtualClock clock = bench.clock;
    private final List<Long> probedAt = new ArrayList<>();
    private boolean up;

    private Gate gate(String... settings) {
        return bench.gate(Bench.policy(settings).forDatabase())
                .probe(() -> {
                    probedAt.add(clock.elapsed().toMillis());
                    if (!up) {
                        throw new ConnectException();
                    }
                })
                .build();
    }

    private Gate lost(Gate gate) {
        admit(gate).join().unreachable(new ConnectException());
        return gate;
    }

    private CompletableFuture<Permit> admit(Gate gate) {
        return gate.admit(Deadline.after(clock, ofHours(1)));
    }

    private List<CompletableFuture<Permit>> admit(Gate gate, int callers) {
        return new ArrayList<>(
                IntStream.range(0, callers).mapToObj(n -> admit(gate)).toList());
    }

    private static List<Permit> takeGranted(List<CompletableFuture<Permit>> waiters) {
        List<Permit> granted = waiters.stream()
                .filter(Future::isDone)
                .map(CompletableFuture::join)
                .toList();
        waiters.removeIf(Future::isDone);
        return granted;
    }

    private void comeBack() {
        up = true;
        clock.advance(ofMillis(500));
    }

    @Test
    void manyLossesStartOneProberOnTheReconnectSchedule() {
        Gate gate = gate();
        takeGranted(admit(gate, 16)).forEach(permit -> permit.unreachable(new ConnectException()));
        CompletableFuture<Permit> waiter = admit(gate);
        clock.advance(ofSeconds(2));
        assertThat(probedAt).containsExactly(25L, 75L, 175L, 375L, 775L, 1275L, 1775L);
        assertThat(waiter).isNotDone();
        comeBack();
        assertThat(waiter).isCompleted();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "preset=none",
                "preset=classic",
                "preset=classic-ha",
                "preset=economy",
                "reconnect.backoff=immediate"
            })
    void itOpensWhenThePolicySaysAndFailsEveryWaiter(String setting) {
        Gate gate = lost(gate(setting));
        List<CompletableFuture<Permit>> waiters = admit(gate, 3);
        clock.advance(Bench.policy(setting).forDatabase().opensAfter().minusNanos(1));
        assertThat(gate.state()).isEqualTo(RECONNECTING);
        clock.advance(Duration.ofNanos(1));
        waiters.add(admit(gate));
        assertThat(waiters)
                .allSatisfy(waiter ->
                        assertThatThrownBy(() -> waiter.getNow(null)).hasCauseInstanceOf(CircuitOpenException.class));
    }

    @Test
    void anOpenCircuitRecoversWithNoTrafficAndLeavesNoTimer() {
        lost(gate());
        clock.advance(ofHours(1));
        comeBack();
        clock.advance(ofSeconds(1));
        assertThat(bench.states()).containsExactly(RECONNECTING, OPEN, RAMPING, CLOSED);
        assertThat(bench.alerts()).containsExactly(CIRCUIT_OPENED, RECOVERED);
        assertThat(clock.pending()).isZero();
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2, 3, 7, 10})
    void aFewCallersAreEnoughToCloseAndAShortOutageRaisesNoAlert(int callers) {
        Gate gate = lost(gate());
        List<CompletableFuture<Void>> waiters = admit(gate, callers).stream()
                .map(waiter -> waiter.thenAccept(Permit::succeeded))
                .toList();
        comeBack();
        assertThat(waiters).allSatisfy(waiter -> assertThat(waiter).isCompleted());
        clock.advance(ofSeconds(1));
        assertThat(gate.state()).isEqualTo(CLOSED);
        assertThat(bench.alerts()).isEmpty();
    }

    @Test
    void theRampDoublesPerGoodRoundAndHalvesOncePerBadOne() {
        Gate gate = lost(gate());
        List<CompletableFuture<Permit>> waiters = admit(gate, 200);
        comeBack();
        for (int limit : new int[] {2, 4, 8}) {
            List<Permit> round = takeGranted(waiters);
            assertThat(round).hasSize(limit);
            round.forEach(Permit::succeeded);
        }
        List<Permit> bad = takeGranted(waiters);
        assertThat(bad).hasSize(16);
        bad.subList(0, 3).forEach(permit -> permit.failed(new IOException()));
        bad.forEach(Permit::release);
        assertThat(takeGranted(waiters)).hasSize(8);
        assertThat(gate.state()).isEqualTo(RAMPING);
    }

    @Test
    void withAProbeSlowAnswersHoldNobodyBack() {
        Gate gate = lost(gate());
        List<CompletableFuture<Permit>> waiters = admit(gate, 6);
        comeBack();
        clock.advance(ofSeconds(1));
        takeGranted(waiters).forEach(Permit::succeeded);
        assertThat(takeGranted(waiters)).hasSize(4);
    }

    @Test
    void aServerThatTakesProbesButNoConnectionsIsTriedLessOftenAndOpensTheCircuitOnce() {
        up = true;
        Gate gate = lost(gate());
        for (int tick = 0; tick < 12_000; tick++) {
            var unused = admit(gate).thenAccept(permit -> permit.unreachable(new ConnectException()));
            clock.advance(ofMillis(10));
        }
        assertThat(probedAt).hasSizeBetween(200, 245);
        assertThat(bench.alerts()).containsExactly(CIRCUIT_OPENED);
        assertThat(bench.events(Event.Alert.class).get(0).at())
                .isBefore(clock.now().minusSeconds(89));
    }

    @Test
    void thatHoldsTooWhenCallersAreSoRareThatTheRampClosesBetweenThem() {
        up = true;
        Gate gate = gate();
        for (int caller = 0; caller < 100; caller++) {
            lost(gate);
            clock.advance(ofSeconds(3));
        }
        assertThat(bench.states()).contains(CLOSED);
        assertThat(bench.alerts()).containsExactly(CIRCUIT_OPENED);
    }

    @Test
    void aProbeThatKeepsBeingWrongIsBelievedLessAndLess() {
        up = true;
        Gate gate = gate("open-after=0s", "open-after-failures=1");
        for (int caller = 0; caller < 100; caller++) {
            var unused = admit(gate).thenAccept(permit -> permit.failed(new IOException()));
            clock.advance(ofSeconds(2));
        }
        assertThat(bench.alerts()).containsExactly(CIRCUIT_OPENED, RECOVERED, CIRCUIT_OPENED);
    }

    @Test
    void anOutageAfterAProvenRecoveryStartsAfresh() {
        Gate gate = lost(gate());
        clock.advance(ofSeconds(25));
        comeBack();
        clock.advance(ofSeconds(1));
        admit(gate).join().succeeded();
        up = false;
        probedAt.clear();
        lost(gate);
        clock.advance(ofSeconds(29));
        assertThat(probedAt.get(0)).isEqualTo(26_525L);
        assertThat(gate.state()).isEqualTo(RECONNECTING);
    }

    @Test
    void aPermitCountsOnceAndOnlyInTheStateThatIssuedIt() {
        Gate gate = gate();
        Permit ended = admit(gate).join();
        ended.succeeded();
        ended.unreachable(new ConnectException());
        assertThat(gate.state()).isEqualTo(CLOSED);

        List<Permit> old = takeGranted(admit(gate, 2));
        lost(gate);
        comeBack();
        old.get(0).unreachable(new ConnectException());
        clock.advance(ofSeconds(1));
        old.get(1).unreachable(new ConnectException());
        assertThat(bench.states()).containsExactly(RECONNECTING, RAMPING, CLOSED);
    }

    @Test
    void waitersAreBoundedInNumberAndTime() {
        Gate gate = lost(gate("max-waiting=1"));
        CompletableFuture<Permit> waiter = gate.admit(Deadline.after(clock, ofSeconds(2)));
        assertThatThrownBy(() -> admit(gate).getNow(null)).hasCauseInstanceOf(ShedException.class);
        assertThatThrownBy(() -> bench.get(waiter)).isInstanceOf(DeadlineExceededException.class);
        assertThat(clock.elapsed()).isEqualTo(ofSeconds(2));
        assertThat(gate.waiting()).isZero();
        assertThat(bench.events(Event.Shed.class)).hasSize(1);
    }

    @Test
    void aWaiterThatCancelsLeaksNoPermitEvenAsItIsBeingGranted() {
        Gate gate = lost(gate());
        List<CompletableFuture<Permit>> waiters = admit(gate, 5);
        waiters.get(0).cancel(false);
        assertThat(gate.waiting()).isEqualTo(4);
        var unused = waiters.get(1).thenRun(() -> waiters.get(2).cancel(false));
        comeBack();
        assertThat(waiters.get(2)).isCancelled();
        assertThat(waiters.get(3)).isCompleted();
        assertThat(waiters.get(4)).isNotDone();
    }

    @Test
    void aGrantThatComesTogetherWithAnInterruptIsGivenBack() {
        List<String> returned = new ArrayList<>();
        Clock interrupted = (Clock) Proxy.newProxyInstance(
                Clock.class.getClassLoader(), new Class<?>[] {Clock.class}, (proxy, method, arguments) -> {
                    throw new InterruptedException();
                });
        Waiters<String> waiters = new Waiters<>("remote", 1, interrupted, new Monitor(), returned::add);

        assertThatThrownBy(() -> waiters.await(CompletableFuture.completedFuture("place")))
                .isInstanceOf(InterruptedException.class);
        assertThat(returned).containsExactly("place");
    }

    @Test
    void aLongLineOfWaitersThatEachWakeTheNextDoesNotOverflowTheStack() {
        Gate gate = lost(gate());
        List<CompletableFuture<Void>> done = admit(gate, 50_000).stream()
                .map(waiter -> waiter.thenAccept(Permit::release))
                .toList();
        comeBack();
        assertThat(done).allMatch(future -> future.isDone() && !future.isCompletedExceptionally());
    }

    @Test
    void permitsThatAreNeverEndedDoNotHoldTheRampForGood() {
        Gate gate = lost(gate());
        List<CompletableFuture<Permit>> waiters = admit(gate, 3);
        comeBack();
        assertThat(waiters.get(2)).isNotDone();
        clock.advance(ofSeconds(10));
        assertThat(waiters.get(2)).isCompleted();
    }

    @Test
    void aProbeThatHangsExpiresAndAnotherFollows() {
        lost(bench.gate(Bench.policy())
                .probe(() -> {
                    if (bench.attempts.incrementAndGet() == 1) {
                        clock.sleep(ofDays(1));
                    }
                })
                .build());
        clock.advance(ofMillis(5075));
        assertThat(clock.elapsed()).isEqualTo(ofMillis(5075));
        assertThat(bench.states()).containsExactly(RECONNECTING, RAMPING);
        assertThat(bench.events(Event.ProbeFailed.class))
                .extracting(Event.ProbeFailed::cause)
                .containsExactly(TimeoutException.class.getName());
    }

    @Test
    void closingStopsTheProberAndFailsTheWaiters() {
        Gate gate = lost(gate());
        CompletableFuture<Permit> waiter = admit(gate);
        gate.close();
        comeBack();
        assertThatThrownBy(() -> waiter.getNow(null)).hasCauseInstanceOf(CircuitOpenException.class);
        assertThat(probedAt).isEmpty();
        assertThat(bench.alerts()).isEmpty();
        assertThat(clock.pending()).isZero();
    }

    @Property(seed = "1", tries = 200)
    void afterAnyHistoryAHealthyServerClosesTheCircuitAndAlertsAlternate(@ForAll long seed, @ForAll boolean probed) {
        new GateTest().wander(new Random(seed), probed);
    }

    private void wander(Random random, boolean probed) {
        Gate gate = probed ? gate("open-after=1s") : bench.gate(Bench.policy()).build();
        List<Permit> held = new ArrayList<>();
        List<CompletableFuture<Permit>> asked = new ArrayList<>();
        for (int step = 0; step < 400; step++) {
            switch (random.nextInt(10)) {
                case 0, 1, 2 -> {
                    asked.add(admit(gate));
                    var unused = asked.get(asked.size() - 1).thenAccept(held::add);
                }
                case 3 -> clock.advance(ofMillis(random.nextInt(1500)));
                case 4 -> up = random.nextBoolean();
                case 5 ->
                    asked.stream()
                            .filter(waiter -> !waiter.isDone())
                            .findFirst()
                            .ifPresent(waiter -> waiter.cancel(false));
                default -> {
                    if (!held.isEmpty()) {
                        endAtRandom(held.remove(random.nextInt(held.size())), random);
                    }
                }
            }
        }
        up = true;
        for (int second = 0; second < 60; second++) {
            var unused = admit(gate).thenAccept(held::add);
            while (!held.isEmpty()) {
                held.remove(0).succeeded();
            }
            clock.advance(ofSeconds(1));
        }
        assertThat(gate.state()).isEqualTo(CLOSED);
        assertThat(asked).allMatch(Future::isDone);
        assertThat(bench.alerts().toString()).matches("\\[(CIRCUIT_OPENED, RECOVERED(, )?)*]");
        assertThat(clock.pending()).isZero();
    }

    private static void endAtRandom(Permit permit, Random random) {
        switch (random.nextInt(4)) {
            case 0 -> permit.succeeded();
            case 1 -> permit.failed(new IOException());
            case 2 -> permit.unreachable(new ConnectException());
            default -> permit.release();
        }
    }
}
