package dev.rideout.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Map;
import org.junit.jupiter.api.Test;

class ConsumerSettingsTest {
    private static Map<String, Object> with(String key, Object value) {
        return Map.of("bootstrap.servers", "127.0.0.1:1", key, value);
    }

    @Test
    void aSettingThatIsUnknownOrBreaksAGuaranteeIsRefusedByName() {
        Map.of(
                        "enable.auto.commit", "true",
                        "key.deserializer", "secret",
                        "value.deserializer", "secret",
                        "group.id", "secret",
                        "acks", "1",
                        "max.poll.records", "secret",
                        "heartbeat.interval.ms", "7000",
                        "sesion.timeout.ms", "secret")
                .forEach((key, value) -> assertThatThrownBy(() -> RetryingKafkaConsumer.builder(with(key, value), "g"))
                        .isInstanceOf(IllegalArgumentException.class)
                        .hasMessageContaining(key)
                        .hasMessageNotContaining("secret"));
    }

    @Test
    void theDefaultsSkipNothingAndNoticeADeadInstanceSoon() {
        assertThat(new ConsumerSettings(with("plugin.tenant", "a")).forSource("g"))
                .containsEntry("auto.offset.reset", "earliest")
                .containsEntry("isolation.level", "read_committed")
                .containsEntry("enable.auto.commit", "false")
                .containsEntry("session.timeout.ms", "6000")
                .containsEntry("tenant", "a");
        assertThat(new ConsumerSettings(with("auto.offset.reset", "latest")).forCopies("g"))
                .containsEntry("auto.offset.reset", "earliest");
        assertThat(new ConsumerSettings(with("group.protocol", "consumer")).forSource("g"))
                .doesNotContainKey("session.timeout.ms");
    }

    @Test
    void namesThatCantWorkAreRefused() {
        Map<String, Object> settings = with("client.id", "a");
        assertThatThrownBy(() -> KafkaDeadLetters.of(settings, "a b")).hasMessageContaining("group's name");
        assertThatThrownBy(() -> KafkaDeadLetters.of(settings, "g.rideout")).hasMessageContaining("another group");
        var builder = RetryingKafkaConsumer.builder(settings, "g");
        assertThatThrownBy(() -> builder.topics("a b")).hasMessageContaining("topic's name");
        assertThatThrownBy(() -> builder.topics("g.rideout.dead")).hasMessageContaining("loop");
        assertThatThrownBy(() -> builder.start(delivery -> {})).hasMessageContaining("no topics");
    }
}
