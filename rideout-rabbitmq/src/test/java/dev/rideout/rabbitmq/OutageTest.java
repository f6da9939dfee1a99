package dev.rideout.rabbitmq;

import static dev.rideout.rabbitmq.Broker.SERVER;
import static dev.rideout.rabbitmq.Sending.DELIVERED;
import static dev.rideout.rabbitmq.Sending.await;
import static dev.rideout.rabbitmq.Sending.begin;
import static dev.rideout.rabbitmq.Sending.ids;
import static dev.rideout.rabbitmq.Sending.message;
import static dev.rideout.rabbitmq.Sending.messages;
import static dev.rideout.rabbitmq.Sending.outage;
import static dev.rideout.rabbitmq.Sending.outcomes;
import static dev.rideout.rabbitmq.Sending.send;
import static dev.rideout.rabbitmq.Sending.started;
import static dev.rideout.rabbitmq.Sending.tlsSettings;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.rabbitmq.client.AuthenticationFailureException;
import com.rabbitmq.client.ConnectionFactory;
import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Destination;
import dev.rideout.outbox.Outcome;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.Protocol;
import java.net.ConnectException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A broker that dies, freezes, stops reading or refuses the login. */
class OutageTest {
    private static final Duration SHORT = Duration.ofMillis(700);
    private static final int MEGABYTE = 1 << 20;

    private final AtomicInteger connections = new AtomicInteger();

    private Destination counted(Map<String, String> settings) {
        ConnectionFactory factory = ClientSettings.parse(settings);
        factory.setSocketConfigurator(factory.getSocketConfigurator().andThen(socket -> connections.incrementAndGet()));
        return RabbitMqDestination.of(factory, "");
    }

    private static Map<String, String> plain() {
        return Map.of("uri", SERVER.uri());
    }

    /** Far more than the sockets' buffers hold, so that the client's write blocks. */
    private static List<Delivery> flood(String queue) {
        byte[] payload = new byte[MEGABYTE];
        List<Delivery> flood = new ArrayList<>();
        while (flood.size() < 64) {
            flood.add(message(queue, null, null, Map.of(), payload));
        }
        return flood;
    }

    private static boolean threadsAreGone() {
        return Thread.getAllStackTraces().keySet().stream()
                .noneMatch(thread -> thread.getName().startsWith("rideout-test-"));
    }

    @Test
    void whatWasConfirmedSurvivesAKillAndNothingElseCountsAsDelivered() throws Exception {
        List<String> queues = List.of(Broker.newQueue(), Broker.newQueue(Map.of("x-queue-type", "quorum")));
        // RabbitMQ 3.10 can save a new queue's name a moment later, and a kill before that loses the queue.
        SERVER.evaluate("#{names := #{directory_rev := Names}} = ra_system:fetch(quorum_queues), dets:sync(Names).");
        SERVER.evaluate("mnesia:sync_log().");
        try (Destination destination = started(counted(plain()))) {
            List<Delivery> stream = new ArrayList<>();
            for (int i = 0; i < 400; i++) {
                stream.add(message(queues.get(i % 2)));
            }
            assertThat(send(destination, stream)).containsOnly(DELIVERED);
            // Frozen at once, it has no time to write what it had only promised.
            SERVER.freeze();
            List<Delivery> lost = messages(queues.get(0), 100, 10);
            var unconfirmed = begin(destination, lost);
            SERVER.kill();
            try {
                assertThat(outcomes(unconfirmed)).hasOnlyElementsOfType(Outcome.Unavailable.class);
                assertThatThrownBy(destination::probe).isInstanceOf(ConnectException.class);
                connections.set(0);
            } finally {
                SERVER.start();
            }
            assertThat(connections).as("attempts that nobody asked for").hasValue(0);

            // The very first attempt works: there is no pause of the destination's own to wait out.
            destination.probe();
            assertThat(send(destination, lost)).containsOnly(DELIVERED);
            stream.addAll(lost);
            List<String> arrived = new ArrayList<>();
            for (String queue : queues) {
                arrived.addAll(Broker.drainIds(queue));
            }
            assertThat(arrived).containsExactlyInAnyOrderElementsOf(ids(stream));
        }
    }

    @Test
    void aMemoryAlarmTimesAttemptsOutAndOpensNoFurtherConnection() throws Exception {
        String queue = Broker.newQueue(Map.of("x-max-length", 1));
        try (Destination destination = started(counted(plain()), SHORT)) {
            await(() -> send(destination, message(queue, MEGABYTE)).equals(DELIVERED));
            SERVER.raiseMemoryAlarm();
            try {
                // On a slow machine, a first round can time out before the broker has said why.
                await(() -> send(destination, flood(queue)).stream()
                        .allMatch(outcome -> outage(outcome).toString().contains("memory")));
                connections.set(0);
                assertThatThrownBy(destination::probe).hasMessageContaining("memory");
                assertThat(destination.send(message(queue)).toCompletableFuture())
                        .isCompletedWithValueMatching(Outcome.Unavailable.class::isInstance);
                assertThat(connections).hasValue(0);
            } finally {
                SERVER.clearMemoryAlarm();
            }
            await(() -> send(destination, message(queue)).equals(DELIVERED));
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void closeReturnsAndFreesItsThreadsUnderAMemoryAlarm(boolean tls) throws Exception {
        String queue = Broker.newQueue(Map.of("x-max-length", 1));
        Destination destination = started(counted(tls ? tlsSettings() : plain()));
        assertThat(send(destination, message(queue, MEGABYTE))).isEqualTo(DELIVERED);
        SERVER.raiseMemoryAlarm();
        try {
            var attempts = begin(destination, flood(queue));
            await(() -> destination.send(message(queue)).toCompletableFuture().isDone());
            // The alarm may be known before the last of them is begun, and those fail at once.
            assertThat(attempts.get(0)).isNotDone();

            destination.close();

            assertThat(outcomes(attempts)).hasOnlyElementsOfType(Outcome.Unavailable.class);
            await(OutageTest::threadsAreGone);
            assertThat(outage(send(destination, message(queue)))).hasMessageContaining("closed");
        } finally {
            destination.close();
            SERVER.clearMemoryAlarm();
        }
    }

    @Test
    void aFrozenBrokerBlocksNeitherSendNorProbeNorClose() throws Exception {
        String queue = Broker.newQueue(Map.of("x-max-length", 1));
        try (Destination busy = started(counted(plain()), SHORT);
                Destination idle = started(counted(plain()), SHORT)) {
            await(() -> send(busy, message(queue, MEGABYTE)).equals(DELIVERED));
            await(() -> send(idle, message(queue)).equals(DELIVERED));
            SERVER.freeze();
            try {
                assertThat(send(busy, flood(queue)))
                        .allSatisfy(outcome -> assertThat(outage(outcome)).isInstanceOf(TimeoutException.class));
                assertThatThrownBy(idle::probe).as("on an open connection").isInstanceOf(TimeoutException.class);
                assertThatThrownBy(idle::probe).as("on a new one").isInstanceOf(TimeoutException.class);
                idle.close();
                await(OutageTest::threadsAreGone);
            } finally {
                SERVER.thaw();
            }
            await(() -> send(busy, message(queue)).equals(DELIVERED));
        }
    }

    @Test
    void aConnectionThatGoesSilentIsReplaced() throws Exception {
        String queue = Broker.newQueue();
        try (FaultProxy proxy = FaultProxy.start("127.0.0.1", SERVER.port(), Protocol.OPAQUE);
                Destination destination = started(RabbitMqDestination.of(SERVER.uri(proxy.port()), ""), SHORT)) {
            await(() -> send(destination, message(queue)).equals(DELIVERED));
            assertThat(proxy.silenceExisting()).isPositive();
            Delivery message = message(queue);

            assertThat(outage(send(destination, message))).isInstanceOf(TimeoutException.class);

            await(() -> send(destination, message).equals(DELIVERED));
            assertThat(Broker.drainIds(queue)).contains(message.id());
        }
    }

    @Test
    void aRefusedLoginIsAnOutageThatLogsNothingHoweverOftenItIsProbed() throws Exception {
        Log log = new Log();
        try (log;
                Destination destination = started(counted(Map.of("uri", SERVER.uri(), "password", "wrong-secret")))) {
            assertThat(outage(send(destination, message("orders"))))
                    .isInstanceOf(AuthenticationFailureException.class)
                    .hasMessageNotContaining("wrong-secret");
            for (int i = 0; i < 5; i++) {
                assertThatThrownBy(destination::probe).isInstanceOf(AuthenticationFailureException.class);
            }
            assertThat(connections).hasValue(6);
        }
        assertThat(log.lines("com.rabbitmq")).isEmpty();
    }
}
