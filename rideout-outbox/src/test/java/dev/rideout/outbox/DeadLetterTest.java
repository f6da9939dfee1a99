package dev.rideout.outbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rideout.Event;
import dev.rideout.Policy;
import java.net.ConnectException;
import java.sql.Connection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Bad messages, and what an operator can do about them and about destinations. */
@ParameterizedClass
@EnumSource(Vendor.class)
class DeadLetterTest extends OutboxFixture {
    @Parameter
    Vendor vendor;

    private final Arrivals arrivals = new Arrivals();
    private final Arrivals failures = new Arrivals();
    private final Set<String> bad = ConcurrentHashMap.newKeySet();

    @Override
    Vendor vendor() {
        return vendor;
    }

    private Subscription picky() {
        return Subscription.handler("d", delivery -> {
                    if (bad.contains(delivery.text())) {
                        failures.handle(delivery);
                        throw new IllegalStateException("secret \0 " + delivery.text());
                    }
                    arrivals.handle(delivery);
                })
                .policy(TWO_QUICK_ATTEMPTS);
    }

    private void awaitParked(int count) {
        eventually(() -> eventsOf(Event.Parked.class).size() == count);
    }

    @Test
    void onlyItsKeyWaitsAtThatDestinationAndARetryKeepsTheOrder() throws Exception {
        bad.add("a2");
        Arrivals other = new Arrivals();
        Relay first = start(picky(), Subscription.handler("other", other));
        String id = add("a1", "a2", "a3", "b1").get(1);
        awaitParked(1);
        add("a4", "b2");
        arrivals.awaitSize(3);
        awaitDrained("other");
        first.close();
        start(picky());
        add("a5", "b3");
        eventually(() -> outbox.status().of("d").messages() == 3);

        assertThat(arrivals.texts()).containsExactlyInAnyOrder("a1", "b1", "b2", "b3");
        assertThat(other.texts("a")).containsExactly("a1", "a2", "a3", "a4");
        assertThat(failures.deliveries()).extracting(Delivery::attempt).containsExactly(1, 2);
        assertThat(outbox.status().of("d").parkedKeys()).isEqualTo(1);
        DeadLetter.Whole dead = outbox.deadLetters().withId(id).show().get(0);
        assertThat(List.of(
                        dead.letter().destination(),
                        dead.letter().key(),
                        dead.letter().attempts()))
                .isEqualTo(List.of("d", "a", 2));
        assertThat(dead.detail()).contains("secret ? a2");
        assertThat(dead + events.toString()).contains("IllegalStateException").doesNotContain("secret");

        bad.clear();
        assertThat(outbox.deadLetters().at("d").withId(id).retry()).isEqualTo(1);
        // It arrives while the relay may not have heard of the retry.
        add("a6");

        awaitDrained("d");
        assertThat(arrivals.texts("a")).containsExactly("a1", "a2", "a3", "a4", "a5", "a6");
        assertThat(outbox.deadLetters().list(10)).isEmpty();
    }

    @Test
    void anOperatorParksAMessageThatWaitsAsInAnOutage() throws Exception {
        bad.addAll(List.of("a1", "b1"));
        start(Subscription.handler("d", delivery -> {
                    if (bad.contains(delivery.text())) {
                        failures.handle(delivery);
                        throw new ConnectException();
                    }
                    arrivals.handle(delivery);
                })
                .policy(Policy.of(Map.of("reconnect.max-delay", "25ms", "max-attempts", "1000"))));
        List<String> ids = add("a1", "a2", "b1", "b2");
        eventually(() -> failures.texts().containsAll(bad));
        DeadLetters letters = outbox.deadLetters();
        assertThatThrownBy(letters::park).hasMessageContaining("withId");
        assertThat(letters.withId("unknown").park()).isZero();

        assertThat(letters.withId(ids.get(0)).park()).isEqualTo(1);
        assertThat(letters.at("d").withId(ids.get(2)).parkAndCarryOn()).isEqualTo(1);

        arrivals.awaitSize(1);
        assertThat(arrivals.texts()).containsExactly("b2");
        assertThat(letters.list(10)).map(DeadLetter::holdsKey).containsExactly(true, false);
        assertThat(letters.withId(ids.get(0)).park()).isZero();
        bad.remove("a1");
        letters.withId(ids.get(0)).retry();
        awaitDrained("d");
        assertThat(arrivals.texts("a")).containsExactly("a1", "a2");
    }

    @Test
    void aPermanentFailureIsParkedAtOnceAndADiscardFreesTheKey() throws Exception {
        start(Subscription.handler("d", delivery -> {
            if (delivery.text().endsWith("1")) {
                throw new PermanentFailureException("no");
            }
            arrivals.handle(delivery);
        }));
        List<String> ids = add("a1", "a2", "b1", "b2");
        awaitParked(2);
        assertThat(outbox.deadLetters().list(10))
                .extracting(DeadLetter::attempts)
                .containsExactly(1, 1);
        assertThat(outbox.deadLetters().withId("'; --").discard()).isZero();
        assertThat(outbox.deadLetters().ofTopic("other").discard()).isZero();

        assertThat(outbox.deadLetters().withId(ids.get(2)).discard()).isEqualTo(1);

        arrivals.awaitSize(1);
        assertThat(arrivals.texts()).containsExactly("b2");
        assertThat(outbox.deadLetters().list(10)).extracting(DeadLetter::id).containsExactly(ids.get(0));
    }

    @Test
    void aMessageThatAnotherRelayHasDeliveredMeanwhileIsNotParkedAndHoldsNothingUp() throws Exception {
        Connection otherRelay = direct();
        add("a1", "a2", "a3");
        start(Subscription.handler("d", delivery -> {
            if (delivery.text().equals("a1")) {
                execute(otherRelay, "DELETE FROM rideout.outbox_pending WHERE id = '" + delivery.id() + "'");
                failures.handle(delivery);
                throw new PermanentFailureException("a duplicate");
            }
            arrivals.handle(delivery);
        }));

        awaitDrained("d");

        assertThat(failures.texts()).containsExactly("a1");
        assertThat(arrivals.texts()).containsExactly("a2", "a3");
        assertThat(outbox.deadLetters().list(10)).isEmpty();
        assertThat(eventsOf(Event.Parked.class)).isEmpty();
    }

    @Test
    void aMessageThatIsDiscardedInFlightIsNotRetriedForEver() throws Exception {
        CountDownLatch noticed = new CountDownLatch(1);
        add(List.of(message("old", "a1"), message("t", "a2")));
        start(Subscription.handler("d", delivery -> {
                    if (delivery.topic().equals("old")) {
                        failures.handle(delivery);
                        noticed.await();
                        throw new ConnectException();
                    }
                    arrivals.handle(delivery);
                })
                .topics("old", "t"));
        failures.awaitSize(1);

        assertThat(outbox.destinations().setTopics("d", Set.of("t"), true)).isEqualTo(1);
        // The relay takes no new message before it has heard of the change.
        add("b1");
        arrivals.awaitSize(1);
        noticed.countDown();

        awaitDrained("d");
        assertThat(arrivals.texts()).containsExactly("b1", "a2");
    }

    @Test
    void aKeyCarriesOnIfAskedTo() throws Exception {
        bad.add("a2");
        start(picky().carryOn());
        add("a1", "a2", "a3");
        awaitDrained("d");
        assertThat(outbox.status().of("d").parkedKeys()).isZero();

        bad.clear();
        outbox.deadLetters().retry();

        arrivals.awaitSize(3);
        assertThat(arrivals.texts()).containsExactly("a1", "a3", "a2");
    }

    @Test
    void attemptsAreNotForgottenWithTheRelay() throws Exception {
        bad.add("a1");
        Policy slowly = Policy.of(Map.of("backoff", "1ms,1h", "jitter", "none"));
        Relay first = start(picky().policy(slowly));
        add("a1");
        failures.awaitSize(2);
        first.close();

        start(picky().policy(slowly));
        add("b1");
        arrivals.awaitSize(1);
        assertThat(failures.size()).as("attempts before the backoff is over").isEqualTo(2);
        execute(direct(), "UPDATE rideout.outbox_pending SET due_ms = 0");
        execute(direct(), "UPDATE rideout.outbox_destination SET epoch = epoch + 1");

        failures.awaitSize(3);
        assertThat(failures.deliveries()).extracting(Delivery::attempt).startsWith(1, 2, 3);
    }

    @Test
    void aDestinationThatLeavesTheSettingsKeepsItsBacklogUntilACommandRemovesIt() throws Exception {
        start(Subscription.handler("old", delivery -> {})).close();
        start(Subscription.handler("d", arrivals));
        add("a1");
        awaitDrained("d");
        assertThat(outbox.status().of("old").messages()).isEqualTo(1);

        assertThatThrownBy(() -> outbox.destinations().remove("old", false)).hasMessageContaining("1 undelivered");
        assertThatThrownBy(() -> outbox.destinations().remove("olds", true)).hasMessageContaining("mean old?");
        assertThat(outbox.destinations().remove("old", true)).isEqualTo(1);

        assertThat(outbox.status().destinations())
                .extracting(Status.Backlog::destination)
                .containsExactly("d");
        assertThat(count("outbox_pending")).isZero();
    }

    @Test
    void anOlderRelayNeitherDropsNorDeliversATopicThatANewerOneAdded() throws Exception {
        start(Subscription.handler("d", arrivals).topics("t", "x")).close();
        Relay older = start(Subscription.handler("d", arrivals).topics("t"));
        add(List.of(message("x", "a1"), message("t", "a2"), message("t", "b1"), message("x", "c1")));
        eventually(() -> outbox.status().of("d").messages() == 3);
        assertThat(arrivals.texts()).containsExactly("b1");
        assertThatThrownBy(() -> outbox.destinations().setTopics("d", List.of("t"), false))
                .hasMessageContaining("2 undelivered");

        assertThat(outbox.destinations().setTopics("d", List.of("t"), true)).isEqualTo(2);

        awaitDrained("d");
        older.close();
        assertThat(arrivals.texts()).containsExactly("b1", "a2");
        assertThat(outbox.status().of("d").topics()).containsExactly("t");
    }
}
