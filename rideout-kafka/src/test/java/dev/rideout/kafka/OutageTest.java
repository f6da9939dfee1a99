package dev.rideout.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;

import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Outcome;
import dev.rideout.outbox.Outcome.Delivered;
import dev.rideout.outbox.Outcome.Unavailable;
import dev.rideout.spi.Causes;
import java.io.IOException;
import java.net.UnknownHostException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.config.provider.DirectoryConfigProvider;
import org.apache.kafka.common.errors.ClusterAuthorizationException;
import org.apache.kafka.common.errors.SaslAuthenticationException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The broker is frozen, killed or unwilling. */
class OutageTest extends DestinationFixture {
    /** Half of what the attempts concerned may take, so it tells a call that waits for them from a busy machine. */
    private static final Duration NO_HANG = Broker.PATIENCE.dividedBy(2);

    @Test
    void sendWaitsNeitherForAFrozenBrokerNorForAFullBuffer() throws Exception {
        String known = topic();
        String unknown = topic();
        KafkaDestination kafka = start(Map.of("buffer.memory", 200_000));
        deliver(kafka, message(known, "first", 1));
        List<CompletableFuture<Outcome>> outcomes = new ArrayList<>();

        Broker.SERVER.freeze();
        try {
            assertTimeoutPreemptively(NO_HANG, () -> {
                IntStream.range(0, 40).forEach(i -> outcomes.add(send(kafka, message(known, "key " + i, 50_000))));
                outcomes.add(send(kafka, message(unknown, "key", 1)));
            });
            await().until(() -> census.offered.get() > 42); // so some were offered twice, for want of room
            assertThat(outcomes).noneMatch(CompletableFuture::isDone);
        } finally {
            Broker.SERVER.thaw();
        }

        assertThat(outcomes).map(CompletableFuture::join).containsOnly(new Delivered());
        assertThat(idsIn(known)).hasSize(41).doesNotHaveDuplicates();
        assertThat(idsIn(unknown)).hasSize(1);
    }

    @Test
    void aTimeoutIsAnOutageAndALateCopyBreaksNoOrder() throws Exception {
        String topic = topic();
        KafkaDestination kafka = start("app", SHORT, Map.of());
        var messages =
                IntStream.range(0, 3).mapToObj(i -> message(topic, "key", 1)).toList();
        deliver(kafka, messages.get(0));

        Broker.SERVER.freeze();
        try {
            var neverLookedUp = send(kafka, message(Broker.newTopic(), "key", 1));
            assertThat(send(kafka, messages.get(1)).join()).isInstanceOf(Unavailable.class);
            assertThat(neverLookedUp.join()).isInstanceOf(Unavailable.class);
            assertThatThrownBy(kafka::probe).isInstanceOf(Exception.class);
        } finally {
            Broker.SERVER.thaw();
        }
        await().ignoreExceptions().untilAsserted(kafka::probe);
        deliver(kafka, messages.get(1));
        deliver(kafka, messages.get(2));

        assertThat(idsIn(topic).stream().distinct())
                .containsExactlyElementsOf(messages.stream().map(Delivery::id).toList());
    }

    @Test
    void closeEndsEveryAttemptThoughTheBrokerIsFrozen() throws Exception {
        String topic = topic();
        KafkaDestination kafka = start(Map.of());
        deliver(kafka, message(topic, "key", 1));

        Broker.SERVER.freeze();
        try {
            var outcomes =
                    List.of(send(kafka, message(topic, "key", 1)), send(kafka, message(Broker.newTopic(), "key", 1)));
            assertTimeoutPreemptively(NO_HANG, kafka::close);

            assertThat(outcomes).allMatch(outcome -> outcome.getNow(null) instanceof Unavailable);
            assertThat(attempt(kafka, topic)).isInstanceOf(Unavailable.class);
            await().until(() -> census.open.get() == 0);
        } finally {
            Broker.SERVER.thaw();
        }
    }

    @Test
    void whileTheBrokerIsDownNoClientIsLeftToReconnectAndLog() throws Exception {
        String topic = topic();
        KafkaDestination busy = start("app", SHORT, Map.of());
        KafkaDestination idle = start(Map.of());
        KafkaDestination patient = start(Map.of("interceptor.classes", ""));
        List.of(busy, idle, patient).forEach(kafka -> deliver(kafka, message(topic, "key", 1)));
        Delivery ridesItOut = message(topic, "patient", 1);
        CompletableFuture<Outcome> underWay;

        Broker.SERVER.kill();
        try {
            underWay = send(patient, ridesItOut);
            assertThat(attempt(busy, topic)).isInstanceOf(Unavailable.class);
            await().until(() -> census.open.get() == 0);
            int made = census.made.get();
            for (int i = 0; i < 20; i++) {
                assertThatThrownBy(busy::probe).isInstanceOf(IOException.class);
                assertThat(attempt(idle, topic)).isInstanceOf(Unavailable.class);
            }
            assertThat(census.made).hasValue(made);
        } finally {
            Broker.SERVER.start();
        }

        long back = System.nanoTime();
        CompletableFuture<Long> ended = underWay.thenApply(outcome -> System.nanoTime());
        await().ignoreExceptions().untilAsserted(busy::probe);
        deliver(busy, message(topic, "key", 1));
        System.out.printf(
                "TIME resumed after %d ms with new clients, %d ms with the old%n",
                (System.nanoTime() - back) / 1_000_000, (ended.join() - back) / 1_000_000);
        assertThat(attempt(idle, topic)).isEqualTo(new Delivered());
        assertThat(underWay.join()).isEqualTo(new Delivered());
        assertThat(idsIn(topic)).containsOnlyOnce(ridesItOut.id());
    }

    @Test
    void aHostThatDoesNotResolveIsAnOutage() {
        // An address on an interface that doesn't exist fails to resolve without a query to any name server.
        KafkaDestination kafka = start(Map.of("bootstrap.servers", "[::1%nowhere0]:" + Broker.SERVER.port()));

        assertThat(attempt(kafka, "orders"))
                .isInstanceOfSatisfying(
                        Unavailable.class,
                        outage -> assertThat(outage.cause()).isInstanceOf(UnknownHostException.class));
        assertThatThrownBy(kafka::probe).isInstanceOf(UnknownHostException.class);
    }

    @Test
    void aRefusedLoginIsAnOutageThatANewPasswordEnds(@TempDir Path secrets) throws Exception {
        String topic = topic();
        Files.writeString(secrets.resolve("password"), "stale-secret");
        KafkaDestination kafka = start(Map.of(
                "config.providers", List.of("files"),
                "config.providers.files.class", DirectoryConfigProvider.class.getName(),
                "sasl.jaas.config", Broker.login("app", "${files:" + secrets + ":password}")));

        assertThat(attempt(kafka, topic))
                .isInstanceOfSatisfying(
                        Unavailable.class,
                        outage -> assertThat(outage.cause())
                                .isInstanceOf(SaslAuthenticationException.class)
                                .hasMessageNotContaining("stale-secret"));
        for (int i = 0; i < 50; i++) {
            assertThatThrownBy(kafka::probe).isInstanceOf(SaslAuthenticationException.class);
        }
        assertThat(census.made).as("logins, which are spaced out").hasValueLessThan(10);

        Files.writeString(secrets.resolve("password"), "app-secret");
        await().ignoreExceptions().untilAsserted(kafka::probe);
        assertThat(attempt(kafka, topic)).isEqualTo(new Delivered());
    }

    @Test
    void aProducerThatIsRefusedItsIdIsReplaced() throws Exception {
        String topic = topic();
        KafkaDestination kafka = start("guest", Broker.PATIENCE, Map.of());

        assertThat(attempt(kafka, topic))
                .isInstanceOfSatisfying(
                        Unavailable.class,
                        outage -> assertThat(Causes.chain(outage.cause()))
                                .hasAtLeastOneElementOfType(ClusterAuthorizationException.class));
        Broker.allow("guest", AclOperation.WRITE, topic);

        deliver(kafka, message(topic, "key", 1));
        assertThat(census.made).hasValueGreaterThan(1);
        await().until(() -> census.open.get() <= 1);
    }

    @Test
    void aProducerWhoseThreadHasDiedIsReplaced() throws Exception {
        String topic = topic();
        KafkaDestination kafka = start("app", SHORT, Map.of());
        Delivery message = message(topic, "key", 1);
        census.breakNext.set(true);

        deliver(kafka, message);

        assertThat(census.breakNext).isFalse();
        assertThat(census.made).hasValueGreaterThan(1);
        assertThat(idsIn(topic)).hasSizeGreaterThan(1).containsOnly(message.id());
    }
}
