package dev.rideout.http.call;

import static dev.rideout.http.call.FakeTransport.scripted;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Dependency;
import dev.rideout.Policy;
import dev.rideout.http.RideoutHttp;
import dev.rideout.http.balance.Origin;
import dev.rideout.http.call.FakeTransport.Answer;
import dev.rideout.testkit.clock.VirtualClock;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TimeoutsTest {
    private final VirtualClock clock = new VirtualClock();

    private Upstreams upstreams(Map<String, String> settings) {
        return (Upstreams)
                RideoutHttp.builder().policy(Policy.of(settings)).clock(clock).build();
    }

    /** Its first attempt is told to come back in 5 s. */
    private static FakeTransport retried(String method) {
        return scripted(method, new Answer(429, Map.of("Retry-After", "5")), 200);
    }

    private static List<Long> limits(FakeTransport request) {
        return request.attempts.stream()
                .map(attempt -> attempt.limit().map(Duration::toSeconds).orElse(null))
                .toList();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', useHeadersInDisplayName = true, textBlock = """
            key             | value | method | own timeout | bytes | first | retry
            max-attempts    | 3     | GET    | false       | 0     |       | 25
            max-attempts    | 3     | GET    | true        | 0     |       |
            max-attempts    | 3     | PUT    | false       | 10    |       |
            attempt-timeout | none  | GET    | false       | 0     |       | 25
            attempt-timeout | 2s    | PUT    | false       | 10    | 2     | 2
            attempt-timeout | 2s    | GET    | true        | 0     |       |
            attempt-timeout | 1m    | GET    | false       | 0     | 60    | 25
            deadline        | 8s    | GET    | true        | 0     |       | 3
            deadline        | 8s    | PUT    | false       | 65536 |       | 3
            deadline        | 8s    | PUT    | false       | 65537 |       |
            """)
    void theLimitsOfAFirstAttemptAndOfARetry(
            String key, String value, String method, boolean own, long bytes, Long first, Long retry) throws Exception {
        FakeTransport request = retried(method);
        request.hasTimeout = own;
        request.bodyLength = bytes;
        new Exchange<>(upstreams(Map.of(key, value)), request).send();
        assertThat(limits(request)).containsExactly(first, retry);
    }

    @Test
    void noAttemptOutlivesAnEnclosingOne() throws Exception {
        FakeTransport request = retried("PUT");
        request.hasTimeout = true;
        Dependency.builder("outer", Policy.of(Map.of("attempt-timeout", "7s")))
                .clock(clock)
                .build()
                .call(() -> new Exchange<>(upstreams(Map.of()), request).send());
        assertThat(limits(request)).containsExactly(7L, 2L);
    }

    @Test
    void anEnclosingCallsDefaultDeadlineCutsNoRequestAndRefusesNone() throws Exception {
        FakeTransport early = retried("PUT");
        FakeTransport late = retried("GET");
        Upstreams upstreams = upstreams(Map.of());
        Dependency.builder("outer", Policy.defaults()).clock(clock).build().call(() -> {
            new Exchange<>(upstreams, early).send();
            clock.sleep(Duration.ofMinutes(1));
            return new Exchange<>(upstreams, late).send();
        });
        assertThat(limits(early)).containsExactly(null, null);
        assertThat(limits(late)).containsExactly(null, 25L);
    }

    @Test
    void anOriginWithNoTimeoutIsLoggedOnce() throws Exception {
        Upstreams upstreams = upstreams(Map.of());
        ByteArrayOutputStream log = new ByteArrayOutputStream();
        PrintStream err = System.err;
        System.setErr(new PrintStream(log, true, UTF_8));
        try {
            for (String host : List.of("untimed", "timed", "untimed")) {
                FakeTransport request = scripted("GET", 200);
                request.origin = new Origin("http", host, 80);
                request.hasTimeout = host.equals("timed");
                new Exchange<>(upstreams, request).send();
            }
            new Exchange<>(upstreams(Map.of("attempt-timeout", "1s")), scripted("GET", 200)).send();
        } finally {
            System.setErr(err);
        }
        assertThat(log.toString(UTF_8).lines().filter(line -> line.contains("no timeout")))
                .singleElement()
                .asString()
                .contains("http://untimed");
    }
}
