package dev.rideout.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Policy;
import dev.rideout.outbox.Outcome;
import dev.rideout.outbox.engine.PartialOutageException;
import dev.rideout.testkit.KafkaServer;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.junit.jupiter.api.Test;

/** One broker of two is killed. */
class PartitionOutageTest extends DestinationFixture {
    /** The keys that Kafka puts on the first and on the second of two partitions. */
    private static final String HEALTHY = "a";

    private static final String AWAY = "d";

    @Test
    void aPartitionWithoutALeaderHoldsUpNoOtherAndCostsNoAttempt() throws Exception {
        try (KafkaServer first = KafkaServer.launch();
                KafkaServer second = first.launchBroker(2);
                Admin admin = Admin.create(Map.of("bootstrap.servers", first.bootstrapServers()))) {
            var topics = List.of(
                    new NewTopic("split", Map.of(0, List.of(1), 1, List.of(2))),
                    new NewTopic("gone", Map.of(0, List.of(2))));
            await().ignoreExceptions()
                    .untilAsserted(() -> admin.createTopics(topics).all().get());
            Map<String, Object> settings = new HashMap<>(census.settings());
            settings.put("bootstrap.servers", first.bootstrapServers());
            try (KafkaDestination kafka = KafkaDestination.of(settings)) {
                kafka.start(
                        "test",
                        Policy.builder()
                                .attemptTimeout(Duration.ofSeconds(4))
                                .maxConcurrent(10)
                                .build());
                deliver(kafka, message("split", AWAY, 1));
                deliver(kafka, message("split", HEALTHY, 1));
                deliver(kafka, message("gone", null, 1));
                int producers = census.made.get();

                second.kill();
                List<CompletableFuture<Outcome>> stuck = Stream.concat(
                                Stream.generate(() -> message("split", AWAY, 1)).limit(8),
                                Stream.of(message("gone", null, 1)))
                        .map(message -> send(kafka, message))
                        .toList();
                boolean[] placesFreed = {false};
                await().until(() -> {
                    assertThat(send(kafka, message("split", HEALTHY, 1)).join()).isEqualTo(Outcome.delivered());
                    long ended =
                            stuck.stream().filter(CompletableFuture::isDone).count();
                    placesFreed[0] |= ended == 7;
                    return ended == stuck.size();
                });

                assertThat(placesFreed[0])
                        .as("all but one for each partition end early")
                        .isTrue();
                assertThat(stuck).map(CompletableFuture::join).allMatch(PartitionOutageTest::isPartial);
                var probe = send(kafka, message("split", AWAY, 1));
                assertThat(send(kafka, message("split", AWAY, 1)).getNow(null)).matches(PartitionOutageTest::isPartial);
                assertThat(probe).isNotDone();
                assertThat(census.made).hasValue(producers);

                second.start();
                deliver(kafka, message("split", AWAY, 1));
                deliver(kafka, message("gone", null, 1));
            }
        }
    }

    private static boolean isPartial(Outcome outcome) {
        return outcome instanceof Outcome.Unavailable away && away.cause() instanceof PartialOutageException;
    }
}
