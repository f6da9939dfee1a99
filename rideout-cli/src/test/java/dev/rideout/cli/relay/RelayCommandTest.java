package dev.rideout.cli.relay;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rideout.cli.Child;
import dev.rideout.cli.Main;
import dev.rideout.cli.Run;
import dev.rideout.cli.Shop;
import dev.rideout.outbox.Message;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.H2Server;
import dev.rideout.testkit.child.Jvm;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RelayCommandTest {
    @TempDir
    Path folder;

    @Test
    void onceDeliversInOrderWithTheFilesTopicsAndHeaders() throws Exception {
        try (var shop = new Shop("0123")) {
            shop.add(order("1"), Message.to("other").payload("x"), order("2"));
            Path file = Files.writeString(folder.resolve("relay.yaml"), """
                    database: {url: "${DB_URL}", user: app, password: 0123}
                    poll-interval: 1ms
                    lease: 1h
                    destinations:
                      audit: {http: {url: "${HOOK}", headers: {X-Token: no}}, topics: [orders], max-in-flight: 1}
                    """);

            assertThat(shop.once(file).exited(0).err()).contains("no destination wants 1");
            assertThat(shop.received).containsExactly("1", "2");
            assertThat(shop.tokens).containsOnly("no");
        }
    }

    @Test
    void onceFailsForTheDeadLettersThatItMadeAndNotForOlderOnes() throws Exception {
        try (var shop = new Shop("hunter2")) {
            shop.add(order("bad"), order("2"));
            Path file = shop.file(folder, "");

            assertThat(shop.once(file).exited(1).err()).contains("made dead letters", "audit has 1 waiting and 1 dead");
            assertThat(shop.once(file).exited(0).err()).contains("audit has 1 waiting and 1 dead");
            assertThat(shop.received).isEmpty();
        }
    }

    @Test
    void withCarryOnAKeyPassesItsDeadLetter() throws Exception {
        try (var shop = new Shop("hunter2")) {
            shop.add(order("bad"), order("2"));

            shop.once(shop.file(folder, "on-dead-letter: carry-on")).exited(1);

            assertThat(shop.received).containsExactly("2");
        }
    }

    /** Each waits out the same ten seconds, so they run side by side. */
    @Test
    void onceGivesUpOnADestinationOrADatabaseThatStaysDown() throws Exception {
        try (var shop = new Shop("hunter2");
                H2Server server = H2Server.launch();
                FaultProxy proxy = FaultProxy.before(server)) {
            shop.add(order("1"));
            shop.down = true;
            proxy.refuse();
            Path file = shop.file(folder, "");
            String away = server.url(proxy.port(), DatabaseServer.DATABASE);

            var withoutDatabase =
                    CompletableFuture.supplyAsync(() -> relay(shop, "DB_URL", away, "--once", file.toString()));

            assertThat(shop.once(file).exited(1).err()).contains("gave up", "audit has 1 waiting and 0 dead");
            assertThat(withoutDatabase.get().exited(1).err())
                    .hasLineCount(2)
                    .contains("Waiting for the database", "The database stayed down");
        }
    }

    @Test
    void aWrongPasswordOrDatabaseIsNotWaitedFor() throws Exception {
        try (var shop = new Shop("right")) {
            String file = shop.file(folder, "").toString();
            String missing = "jdbc:h2:" + folder.resolve("missing") + ";IFEXISTS=TRUE";

            assertThat(relay(shop, "RIDEOUT_PASSWORD", "hunter2", file).refusal())
                    .contains("relay.yaml:1: database:", "SQLState 28000")
                    .doesNotContain("hunter2");
            assertThat(relay(shop, "DB_URL", missing, file).refusal()).contains("not found");
        }
    }

    @Test
    void theDaemonWaitsForItsDatabaseDeliversAndEndsCleanlyOnSigterm() throws Exception {
        try (H2Server server = H2Server.launch();
                FaultProxy proxy = FaultProxy.before(server);
                var shop = new Shop(
                        server.url(), server.user().name(), server.user().password())) {
            shop.add(order("bad"), Message.to("orders").payload("1"));
            proxy.refuse();
            Path classes = folder.resolve("classes.log");
            var command = new ProcessBuilder(Jvm.command(
                    List.of("-Xlog:class+load:file=" + classes),
                    Main.class,
                    "relay",
                    shop.file(folder, "").toString()));
            command.environment().putAll(shop.environment());
            command.environment().put("DB_URL", server.url(proxy.port(), DatabaseServer.DATABASE));

            try (var child = new Child(command, folder)) {
                child.awaitProgress("Waiting for the database");
                proxy.heal();
                child.awaitProgress("is running");
                child.awaitProgress("is a dead letter");
                await().atMost(Duration.ofMinutes(1)).until(() -> shop.received.contains("1"));
                child.signal("TERM", false);

                assertThat(child.finish().exited(0).err())
                        .containsOnlyOnce("Waiting for the database")
                        .contains("The relay has stopped.")
                        .doesNotContain(server.user().password(), "Hikari");
            }
            assertThat(Files.readString(classes))
                    .contains(" dev.rideout.outbox.Webhook ")
                    .doesNotContain(" org.apache.kafka.", " com.rabbitmq.");
        }
    }

    private static Run relay(Shop shop, String variable, String value, String... args) {
        Map<String, String> environment = new HashMap<>(shop.environment());
        environment.put(variable, value);
        return Run.with(
                environment,
                prompt -> Optional.empty(),
                Stream.concat(Stream.of("relay"), Stream.of(args)).toArray(String[]::new));
    }

    private static Message order(String payload) {
        return Message.to("orders").key("k").payload(payload);
    }
}
