package dev.rideout.jdbc.endpoint;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rideout.Policy;
import dev.rideout.jdbc.dialect.Route;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingsTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            jdbc:rideout:postgresql://h/d?rideout.deadline=5s              | jdbc:postgresql://h/d
            jdbc:rideout:postgresql://h/d?a=1&rideout.deadline=5s&b=x;y    | jdbc:postgresql://h/d?a=1&b=x;y
            jdbc:postgresql://h/d?rideout.deadline=5s&a=1                  | jdbc:postgresql://h/d?a=1
            jdbc:rideout:h2:mem:d;RIDEOUT.DEADLINE=5s;INIT=a\\;rideout.x=1 | jdbc:h2:mem:d;INIT=a\\;rideout.x=1
            jdbc:rideout:h2:mem:d;PASSWORD=a\\\\;rideout.deadline=5s       | jdbc:h2:mem:d;PASSWORD=a\\\\
            """)
    void theVendorGetsItsUrlWithoutOurSettings(String url, String vendorUrl) {
        RideoutUrl parsed = RideoutUrl.parse(url, new Properties());

        assertThat(parsed.vendorUrl()).isEqualTo(vendorUrl);
        assertThat(parsed.settings()).isEqualTo(Map.of("deadline", "5s"));
    }

    @Test
    void anAtSignAmongAHostsPropertiesDoesNotMergeItWithTheNextHost() {
        assertThat(Route.perHost("jdbc:mysql://(host=a,user=x@y),b/d"))
                .containsExactly("jdbc:mysql://(host=a,user=x@y)/d", "jdbc:mysql://b/d");
    }

    @Test
    void settingsComeFromPropertiesTooAndTheUrlWins() {
        Properties defaults = new Properties();
        defaults.setProperty("rideout.max-attempts", "7");
        Properties properties = new Properties(defaults);
        properties.setProperty("rideout.deadline", "1s");
        properties.setProperty("user", "app");

        RideoutUrl url = RideoutUrl.parse(
                "jdbc:rideout:postgresql://h/d?rideout.deadline=2s&rideout.retry-budget=20%", properties);
        Policy policy = Options.of(Policy.defaults(), url.settings()).policy();

        assertThat(url.login()).containsOnlyKeys("user");
        assertThat(policy.deadline()).isEqualTo(Duration.ofSeconds(2));
        assertThat(policy.maxAttempts()).isEqualTo(7);
        assertThat(policy.retryBudget()).hasValue(0.2);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            jdbc:rideout:postgresql://h/d?password=hunter2
            jdbc:rideout:postgresql://app:hunter2@h/d
            jdbc:rideout:postgresql://app:x;y?hunter2@h/d
            jdbc:rideout:postgresql://app:hunter2;y@h/d
            jdbc:rideout:h2:tcp://h/d;PASSWORD=hunter2
            jdbc:rideout:h2:tcp://h/d;PASSWORD=a@hunter2
            jdbc:rideout:postgresql://app:hunter2/x?y@h/d
            jdbc:rideout:postgresql://app:hunter2?x=y@h/d
            jdbc:rideout:postgresql://h/d&rideout.alert-webhook=https://127.0.0.1/hunter2
            jdbc:rideout:mysql://(host=h,password=a@hunter2)/d
            jdbc:rideout:mysql://(host=h,password2 = hunter2)/d
            """)
    void aDatabasesNameHoldsNoPassword(String url) {
        assertThat(RideoutUrl.parse(url, new Properties()).name()).doesNotContain("hunter2");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            h2:mem:x;rideout.dedline=5s              | deadline
            h2:mem:x;rideout.replay-limt=1MB         | replay-limit
            h2:mem:x;rideout.replay-limit=lots       | 16MB
            h2:mem:x;rideout.replay-limit=2GB        | up to 1GB
            h2:mem:x;rideout.guard=maybe             | auto, required, existing or off
            h2:mem:x;rideout.guard-schema=a b        | guard-schema
            h2:mem:x;rideout.role=leader             | auto, primary or any
            h2:mem:x;rideout.stall-after=1ms         | at least 400ms
            h2:mem:x;rideout.max-replica-lag=soon    | max-replica-lag
            h2:mem:x;rideout.replicas=h              | isn't supported on h2
            h2:mem:x;rideout.replicas=h:99999        | host:port
            h2:mem:x;rideout.replicas=app:hunter2@h  | host:port
            h2:mem:x;rideout.guard=auto&password=hunter2 | with ; between them
            h2:mem:x;rideout.alert-webhook:x/hunter2 | key=value
            oracle:thin:app/hunter2@h                | It supports postgresql
            """)
    void aBadSettingFailsAtOnceAndSaysWhatWouldDo(String url, String hint) {
        assertThatThrownBy(() -> DriverManager.getConnection("jdbc:rideout:" + url))
                .isInstanceOf(SQLException.class)
                .hasMessageContaining(hint)
                .hasMessageNotContaining("hunter2");
    }
}
