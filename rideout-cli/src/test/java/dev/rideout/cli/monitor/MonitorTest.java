package dev.rideout.cli.monitor;

import static dev.rideout.cli.monitor.RunningRelay.circuit;
import static dev.rideout.cli.monitor.RunningRelay.request;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.Headers;
import dev.rideout.cli.command.UsageException;
import dev.rideout.outbox.Outbox;
import dev.rideout.outbox.Relay;
import dev.rideout.outbox.Subscription;
import java.net.InetAddress;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.h2.jdbcx.JdbcDataSource;
import org.junit.jupiter.api.Test;

class MonitorTest {
    private static final String HOST = "Host: 127.0.0.1";
    private static final String MEANT = "Rideout-Control: 1";
    private static final String TOKEN = "0123456789abcdef";
    private static final String BEARER = "Authorization: Bearer " + TOKEN;

    private final List<String> log = new ArrayList<>();

    private interface Check {
        void run(int port) throws Exception;
    }

    @Test
    void nothingThatABrowserOrAProxySendsMovesACircuit() throws Exception {
        withRelay(Optional.of(TOKEN), port -> {
            for (List<String> headers : List.of(
                    List.of(HOST, BEARER, "Content-Type: text/plain"),
                    List.of(HOST, MEANT, BEARER, "Origin: http://page.test"),
                    List.of("Host: page.test:" + port, MEANT, BEARER),
                    List.of("Host: 127.0.0.1.page.test", MEANT, BEARER),
                    List.of(HOST, MEANT, BEARER, "X-Forwarded-For: 192.0.2.1"))) {
                assertThat(request(port, "POST /circuits/open", "mail", headers.toArray(String[]::new))
                                .status())
                        .as("%s", headers)
                        .isEqualTo(403);
            }
            assertThat(request(port, "OPTIONS /circuits/open", "", HOST).status())
                    .isEqualTo(403);
            assertThat(request(port, "GET /circuits/open", "", HOST, MEANT, BEARER)
                            .status())
                    .isEqualTo(405);
            assertThat(request(port, "GET /metrics", "", "Host: page.test").status())
                    .isEqualTo(403);
            assertThat(request(port, "POST /circuits/open", "x".repeat(1025), HOST, MEANT, BEARER)
                            .status())
                    .isEqualTo(413);
            assertThat(forced(port, Map.of("RIDEOUT_TOKEN", TOKEN))).isEqualTo("none");

            assertThat(request(port, "POST /circuits/close", "mail", HOST, MEANT, BEARER)
                            .status())
                    .isEqualTo(200);
            assertThat(forced(port, Map.of("RIDEOUT_TOKEN", TOKEN))).isEqualTo("closed");
            assertThat(circuit(port, Map.of("RIDEOUT_TOKEN", TOKEN), "open", "male")
                            .refusal())
                    .contains("It has: mail");
        });
    }

    @Test
    void anotherHostIsRefusedWhateverItSends() throws Exception {
        var headers = new Headers();
        headers.add("Host", "127.0.0.1");
        headers.add(Access.HEADER, "1");
        headers.add("Authorization", "Bearer " + TOKEN);
        var access = new Access(Optional.of(TOKEN));

        assertThat(access.refusal(InetAddress.getLoopbackAddress(), headers)).isEmpty();
        assertThat(access.refusal(InetAddress.getByAddress(new byte[] {(byte) 192, 0, 2, 1}), headers))
                .isPresent();
    }

    @Test
    void aRelayWithNoTokenTakesNoOrdersAndStillShowsItsHealth() throws Exception {
        withRelay(Optional.empty(), port -> {
            assertThat(circuit(port, Map.of(), "open", "mail").refusal()).contains("monitor.token");
            assertThat(circuit(port, Map.of("RIDEOUT_TOKEN", TOKEN), "close", "mail")
                            .refusal())
                    .contains("monitor.token");

            assertThat(forced(port, Map.of())).isEqualTo("none");
            assertThat(request(port, "GET /health", "", HOST).status()).isEqualTo(200);
            assertThat(request(port, "GET /metrics", "", HOST).status()).isEqualTo(200);
        });
    }

    @Test
    void aTokenGuardsTheCircuitsAndNotTheMetrics() throws Exception {
        withRelay(Optional.of(TOKEN), port -> {
            assertThat(circuit(port, Map.of(), "open", "mail").refusal()).contains("RIDEOUT_TOKEN");
            circuit(port, Map.of("RIDEOUT_TOKEN", TOKEN + "0"), "open", "mail").refusal();
            assertThat(forced(port, Map.of("RIDEOUT_TOKEN", TOKEN))).isEqualTo("none");
            assertThat(request(port, "GET /metrics", "", HOST).status()).isEqualTo(200);
        });
    }

    @Test
    void twoRelaysStartByDefaultButAPortThatWasAskedForMustBeFree() throws Exception {
        try (Monitor first = Monitor.start(MonitorEntry.DEFAULT, log::add, log::add);
                Monitor second = Monitor.start(MonitorEntry.DEFAULT, log::add, log::add)) {
            List<Integer> ports = log.stream()
                    .filter(line -> line.contains("http://127.0.0.1:"))
                    .map(RunningRelay::portIn)
                    .toList();

            assertThat(ports).hasSize(2).doesNotHaveDuplicates();
            assertThat(log).anyMatch(line -> line.contains("is taken"));
            assertThat(request(ports.get(1), "GET /health", "", HOST).status()).isEqualTo(200);
            var taken = new MonitorEntry("127.0.0.1", Optional.of(ports.get(1)), Optional.empty());
            assertThatThrownBy(() -> Monitor.start(taken, log::add, log::add))
                    .isInstanceOf(UsageException.class)
                    .hasMessageContaining("Cannot listen on 127.0.0.1:" + ports.get(1));
        }
    }

    private static String forced(int port, Map<String, String> environment) throws Exception {
        return circuit(port, environment, "list", "--json")
                .exited(0)
                .json()
                .at("/circuits/0/forced")
                .asText();
    }

    private void withRelay(Optional<String> token, Check check) throws Exception {
        var source = new JdbcDataSource();
        source.setURL("jdbc:h2:mem:" + UUID.randomUUID());
        try (Connection keptAlive = source.getConnection();
                Monitor monitor =
                        Monitor.start(new MonitorEntry("127.0.0.1", Optional.of(0), token), log::add, log::add)) {
            Outbox outbox = Outbox.open(source);
            Relay.Builder builder = Relay.builder(outbox).add(Subscription.handler("mail", delivery -> {}));
            monitor.listeners().forEach(builder::listener);
            try (Relay relay = builder.start()) {
                monitor.watch("rideout", outbox, relay);
                check.run(RunningRelay.portIn(log.get(0)));
            }
        }
    }
}
