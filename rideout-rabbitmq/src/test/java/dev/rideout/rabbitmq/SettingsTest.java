package dev.rideout.rabbitmq;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.rabbitmq.client.ConnectionFactory;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Nothing here connects. */
class SettingsTest {
    @ParameterizedTest
    @CsvSource({
        "pasword, s3cret",
        "connection.recovery.enabled, true",
        "ssl.verify.hostname, false",
        "uri, http://app:s3cret@127.0.0.1",
        "uri, amqp://app:s3cret@under_score",
        "uri, amqp://app:s3cret word@127.0.0.1",
        "uri, amqp://app:s3cret:2@127.0.0.1",
        "uri, amqp://app:12/s3cret/x@127.0.0.1",
        "uri, amqp://app:12#s3cret@127.0.0.1",
        "uri, amqp://app:s3cret@127.0.0.1:99999",
        "uri, s3cret",
        "uri, ",
        "connection.timeout, s3cret",
        "handshake.timeout, 0",
        "connection.heartbeat, 70000",
        "connection.frame.max, 100",
        "sasl.mechanism, s3cret",
        "ssl.algorithm, s3cret",
        "ssl.trust.store, missing-s3cret.p12",
        "ssl.key.store, missing-s3cret.p12",
        "ssl.key.store.password, s3cret",
    })
    void aBadSettingIsNamedAndItsValueIsNot(String key, String value) {
        Map<String, String> settings = new HashMap<>(Map.of("uri", "amqps://app:s3cret@127.0.0.1"));
        settings.put(key, value);
        assertThatThrownBy(() -> RabbitMqDestination.of(settings))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageStartingWith(key + " ")
                .hasMessageNotContaining("s3cret")
                .hasNoCause();
    }

    @Test
    void settingsThatDoNotFitTogetherAreRefused() {
        assertThatThrownBy(() -> RabbitMqDestination.of(Map.of())).hasMessage("uri is missing");
        assertThatThrownBy(() -> RabbitMqDestination.of(Map.of("uri", "amqp://127.0.0.1", "ssl.trust.store", "x")))
                .hasMessage("ssl.trust.store needs a uri that starts with amqps");
        assertThatThrownBy(() -> RabbitMqDestination.of("amqp://127.0.0.1", "x".repeat(256)))
                .hasMessageStartingWith("exchange ");
    }

    @Test
    void settingsReachTheClientAndOverrideTheUri() {
        Map<String, String> settings = Map.of(
                "uri", "amqp://app:old@127.0.0.1:5673/a%2Fb",
                "exchange", "shop",
                "password", "s3cret",
                "connection.timeout", "1234",
                "connection.heartbeat", "7");
        ConnectionFactory factory = ClientSettings.parse(settings);
        assertThat(factory.getUsername()).isEqualTo("app");
        assertThat(factory.getPassword()).isEqualTo("s3cret");
        assertThat(factory.getVirtualHost()).isEqualTo("a/b");
        assertThat(factory.getConnectionTimeout()).isEqualTo(1234);
        assertThat(factory.getRequestedHeartbeat()).isEqualTo(7);
        assertThat(ClientSettings.copyOf(factory).isAutomaticRecoveryEnabled()).isFalse();
        assertThat(RabbitMqDestination.of(settings)).hasToString("RabbitMQ exchange 'shop' at 127.0.0.1:5673");
    }
}
