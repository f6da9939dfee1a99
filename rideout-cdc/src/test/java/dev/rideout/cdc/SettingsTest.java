package dev.rideout.cdc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingsTest {
    @ParameterizedTest
    @CsvSource({
        "jdbc:h2:mem:x;PASSWORD=hunter2, H2 has no log",
        "jdbc:rideout:h2:mem:x, H2 has no log",
        "jdbc:sqlite:hunter2, CDC needs a URL like",
        "jdbc:postgresql://app:hunter2@127.0.0.1/x, host:port",
        "jdbc:mariadb://address=(host=127.0.0.1)(password=hunter2)/x, host:port",
        "jdbc:postgresql://127.0.0.1/x?password=%hunter2, two hex digits",
        "jdbc:mariadb://127.0.0.1/x?serverSslCert=hunter2, serverSslCert"
    })
    void aUrlThatCannotBeHonouredIsRefusedWithoutBeingQuoted(String url, String words) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Cdc.of(url, null, null))
                .withMessageContaining(words)
                .withMessageNotContaining("hunter2");
    }

    @Test
    void theDriversSettingsAreKeptAndRideoutsAreNot() {
        Address address = Address.parse(
                "jdbc:rideout:postgresql://127.0.0.1:1,[::1]/x?rideout.deadline=1s&sslmode=require&password=a%26b",
                "app", "other");

        assertThat(address.options()).isEqualTo(Map.of("sslmode", "require", "password", "a&b", "user", "app"));
    }

    @Test
    void aTimeoutThatOneLateHeartbeatWouldTripAndABadSchemaAreRefused() {
        Cdc cdc = Cdc.of("jdbc:postgresql://127.0.0.1/x", null, null);

        assertThatIllegalArgumentException()
                .isThrownBy(() -> cdc.heartbeat(Duration.ofSeconds(1), Duration.ofSeconds(2)))
                .withMessageContaining("heartbeat timeout");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> cdc.dropSlot("a;b"))
                .withMessageContaining("schema");
    }
}
