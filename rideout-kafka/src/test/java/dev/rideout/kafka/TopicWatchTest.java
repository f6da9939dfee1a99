package dev.rideout.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.rideout.Policy;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.Protocol;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.errors.TimeoutException;
import org.junit.jupiter.api.Test;

class TopicWatchTest {
    @Test
    void aClientThatNeverGetsAnAnswerIsGivenUp() {
        try (FaultProxy moved = FaultProxy.start("127.0.0.1", Broker.SERVER.port(), Protocol.OPAQUE);
                Notices notices = new Notices("watch", Policy.defaults(), List.of())) {
            moved.refuse();
            Admin admin = Admin.create(Map.of(
                    "bootstrap.servers", "127.0.0.1:" + moved.port(),
                    "request.timeout.ms", 100,
                    "default.api.timeout.ms", 100));
            try {
                var shared = new Poller.Shared(null, new GroupTopics("watch"), null, null, notices, true, null, null);
                TopicWatch watch = new TopicWatch(admin, List.of("orders"), shared);

                await().atMost(Broker.PATIENCE)
                        .pollInSameThread()
                        .untilAsserted(
                                () -> assertThatThrownBy(watch::present).hasCauseInstanceOf(TimeoutException.class));

                assertThat(moved.accepted()).isPositive();
            } finally {
                admin.close(Duration.ZERO);
            }
        }
    }
}
