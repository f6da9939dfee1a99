package dev.rideout.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Checking settings connects to nothing, so no broker is needed here. */
class SettingsTest {
    private static final String SECRET = "hunter2";

    static Stream<Arguments> badSettings() {
        Stream<Arguments> alone = Stream.of(
                        Map.entry("acks", 1),
                        Map.entry("acks", SECRET),
                        Map.entry("key.serializer", "java.lang.String"),
                        Map.entry("value.serializer", "java.lang.String"),
                        Map.entry("transactional.id", SECRET),
                        Map.entry("partitioner.class", "java.lang.String"),
                        Map.entry("partitioner.ignore.keys", true),
                        Map.entry("max.block.ms", 1000),
                        Map.entry("lingerms", 5),
                        Map.entry("linger.ms", SECRET),
                        Map.entry("linger.ms", -1),
                        Map.entry("plugin.acks", 0),
                        Map.entry("compression.type", SECRET),
                        Map.entry("ssl.key.password", List.of(SECRET)),
                        Map.entry("sasl.login.class", SECRET),
                        Map.entry("max.in.flight.requests.per.connection", 6),
                        Map.entry("bootstrap.servers", ""),
                        Map.entry("bootstrap.servers", "127.0.0.1"),
                        Map.entry("bootstrap.servers", "127.0.0.1:70000"),
                        Map.entry("bootstrap.servers", "app:" + SECRET + "@127.0.0.1:9092"))
                .map(setting -> arguments(setting.getKey(), Map.ofEntries(setting)));
        Map<String, String> sasl = Map.of("security.protocol", "SASL_PLAINTEXT", "sasl.jaas.config", "M " + SECRET);
        Stream<Arguments> together = Stream.of(
                arguments("password", Map.of("password=" + SECRET, "")),
                arguments("client.id", Collections.singletonMap("client.id", null)),
                arguments("delivery.timeout.ms", Map.of("delivery.timeout.ms", 100, "request.timeout.ms", 200)),
                arguments("config.providers", Map.of("config.providers", "a", "config.providers.a.class", SECRET)),
                arguments("sasl.jaas.config", sasl),
                arguments("ssl.truststore", Map.of("security.protocol", "SSL", "ssl.truststore.location", SECRET)),
                arguments(
                        "ssl.keystore",
                        Map.of(
                                "security.protocol", "SSL",
                                "ssl.keystore.location", "missing.jks",
                                "ssl.keystore.password", SECRET)));
        return Stream.concat(alone, together);
    }

    @ParameterizedTest
    @MethodSource("badSettings")
    void aBadSettingIsRefusedByNameWithoutItsValue(String key, Map<String, ?> settings) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> KafkaDestination.of(withServers(settings)))
                .withMessageContaining(key)
                .withMessageNotContaining(SECRET)
                .withNoCause();
    }

    @Test
    void theServersAreRequired() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> KafkaDestination.of(Map.of()))
                .withMessageContaining("bootstrap.servers");
    }

    @Test
    void securityAndPlugInSettingsReachBothClients() {
        ClientSettings settings = ClientSettings.of(withServers(
                Map.of("security.protocol", "SSL", "ssl.protocol", "TLSv1.2", "plugin.tenant", 7, "acks", -1)));

        assertThat(List.of(settings.forProducer(), settings.forAdmin()))
                .allSatisfy(client -> assertThat(client)
                        .containsEntry("security.protocol", "SSL")
                        .containsEntry("ssl.protocol", "TLSv1.2")
                        .containsEntry("tenant", "7"));
    }

    @Test
    void theTimeoutFollowsThePolicyThenTheSettings() {
        assertThat(ClientSettings.of(withServers(Map.of())).timeout()).hasSeconds(10);
        assertThat(ClientSettings.of(withServers(Map.of("request.timeout.ms", 30_000)))
                        .timeout())
                .isGreaterThanOrEqualTo(Duration.ofSeconds(30));
        ClientSettings quick = ClientSettings.of(withServers(Map.of("delivery.timeout.ms", 3000)));
        assertThat(quick.timeout()).hasSeconds(3);
        assertThat(quick.withTimeout(Duration.ofSeconds(20)).forProducer())
                .containsEntry("delivery.timeout.ms", 20_000);
    }

    private static Map<String, Object> withServers(Map<String, ?> settings) {
        Map<String, Object> all = new HashMap<>(Map.of("bootstrap.servers", List.of("127.0.0.1:9092", "[::1]:9092")));
        all.putAll(settings);
        return all;
    }
}
