package dev.rideout.cli.drill.outbox;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.rideout.cli.drill.outbox.Site.Entry;
import dev.rideout.jdbc.Database;
import dev.rideout.outbox.DeadLetterQueue;
import dev.rideout.outbox.Outbox;
import dev.rideout.outbox.Status;
import dev.rideout.testkit.DatabaseServer;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/**
 * Producer, first database, relay, broker, consumer and second database, each killed in turn with work in flight. The
 * work is held in place until the kill, and every step ends on a condition, so a slow machine shows the same.
 */
final class EndToEnd {
    /** How many orders make a backlog, or progress. */
    private static final int SOME = 10;

    /** Twice as long as an idle relay waits between looks. */
    private static final Duration AGE_AT_KILL = Duration.ofMillis(500);

    private static final Duration BETWEEN_LOOKS = Duration.ofMillis(50);

    private final Waits waits = new Waits(() -> false);
    private final long began = System.nanoTime();
    private final Site shop;
    private final Site shipping;
    private final Database shopDb;
    private final Database shippingDb;
    private final ConsumedBroker broker;
    private final Outbox outbox;
    private final Application producer;
    private final ChildJvm relay;
    private final Application consumer;

    private EndToEnd(
            Folder folder, Site shop, Database shopDb, ConsumedBroker broker, Site shipping, Database shippingDb)
            throws SQLException {
        this.shop = shop;
        this.shopDb = shopDb;
        this.broker = broker;
        this.shipping = shipping;
        this.shippingDb = shippingDb;
        outbox = Outbox.builder(shopDb.dataSource()).schema(shop.name()).open();
        shop.createTable(ShopMain.ORDERS);
        shipping.createTable(ShippingMain.SHIPMENTS);
        producer = new Application(folder, waits, ShopMain.class, arguments(shop, broker.topic()));
        relay = new ChildJvm(
                folder, waits, "relay", folder.write("relay.yaml", relayFile()).toString());
        consumer = new Application(
                folder, waits, ShippingMain.class, arguments(shipping, broker.topic(), broker.address()));
    }

    static void assertEachOrderShipsOnce(DatabaseServer first, ConsumedBroker broker, DatabaseServer second)
            throws Exception {
        var shop = new Site(first, ShopMain.NAME);
        var shipping = new Site(second, ShippingMain.NAME);
        first.createDatabase(shop.name());
        second.createDatabase(shipping.name());
        try (Folder folder = Folder.create();
                Database shopDb = Site.open(shop.login(), 1);
                Database shippingDb = Site.open(shipping.login(), 1)) {
            try {
                new EndToEnd(folder, shop, shopDb, broker, shipping, shippingDb).run();
            } finally {
                printLogs(folder);
            }
        }
    }

    private void run() throws Exception {
        try (producer;
                relay;
                consumer) {
            producer.start();
            consumer.start();
            relay.start();
            awaitProgress("the start");

            killTheProducerInATransaction();
            killTheFirstDatabaseInATransaction();
            killTheRelayBeforeItsAnswers();
            killTheBrokerWithBothSidesWaiting();
            String unacknowledged = killTheConsumerAfterACommit();
            killTheSecondDatabaseBeforeACommit();

            producer.ask(ShopMain.STOP);
            await("the outbox to drain", () -> backlog().messages() == 0);
            await("the consumer to acknowledge everything", broker::isConsumed);
            audit(unacknowledged);
        }
    }

    private void killTheProducerInATransaction() {
        producer.ask(ShopMain.LEAVE_OPEN + " for its own kill");
        kill("the producer", producer);
        restart("the producer", producer);
    }

    private void killTheFirstDatabaseInATransaction() {
        Killable database = Killable.of(shop.server());
        withTheRelayWaiting(() -> {
            producer.ask(ShopMain.LEAVE_OPEN + " for the database's kill");
            kill("the first database", database);
        });
        restart("the first database", database);
    }

    private void killTheRelayBeforeItsAnswers() {
        withTheRelayWaiting(() -> kill("the relay", relay));
        awaitMoreOrders();
        restart("the relay", relay);
    }

    private void killTheBrokerWithBothSidesWaiting() {
        consumer.ask(ShippingMain.HOLD_COMMITTED + " for the broker's kill");
        withTheRelayWaiting(() -> kill("the broker", broker.process()));
        consumer.tell(ShippingMain.GO_ON);
        awaitMoreOrders();
        restart("the broker", broker.process());
    }

    /** Returns the id of a message that has had its effect, and that the broker must deliver again. */
    private String killTheConsumerAfterACommit() {
        String id = consumer.ask(ShippingMain.HOLD_COMMITTED + " for its own kill");
        assertThat(broker.isConsumed())
                .as("everything is acknowledged at the kill")
                .isFalse();
        kill("the consumer", consumer);
        awaitMoreOrders();
        restart("the consumer", consumer);
        return id;
    }

    private void killTheSecondDatabaseBeforeACommit() {
        Killable database = Killable.of(shipping.server());
        consumer.ask(ShippingMain.HOLD_UNCOMMITTED);
        kill("the second database", database);
        consumer.tell(ShippingMain.GO_ON);
        awaitMoreOrders();
        restart("the second database", database);
    }

    /** What the relay sends to a frozen broker stays in flight. */
    private void withTheRelayWaiting(Runnable strike) {
        broker.freeze();
        try {
            await("the relay to take messages", () -> backlog().relays() > 0);
            await("messages to pile up", () -> {
                Status.Backlog backlog = backlog();
                return backlog.messages() >= SOME && backlog.oldest().compareTo(AGE_AT_KILL) >= 0;
            });
            strike.run();
        } finally {
            if (broker.process().isRunning()) {
                broker.thaw();
            }
        }
    }

    private void kill(String name, Killable process) {
        assertThat(process.isRunning()).as("%s runs before its kill", name).isTrue();
        process.kill();
        assertThat(process.isRunning()).as("%s runs after its kill", name).isFalse();
        note("Killed " + name);
    }

    private void restart(String name, Killable process) {
        process.start();
        awaitProgress("the return of " + name);
    }

    private void awaitMoreOrders() {
        int goal = producer.said(ShopMain.CONFIRMED).size() + SOME;
        waits.until("the producer to write on", () -> {
            waits.pause(BETWEEN_LOOKS);
            return producer.said(ShopMain.CONFIRMED).size() >= goal;
        });
    }

    /** More orders are shipped than exist now, so some have gone the whole way since. */
    private void awaitProgress(String event) {
        long goal = count(shopDb, ShopMain.ORDERS) + SOME;
        await("new orders to ship after " + event, () -> count(shippingDb, ShippingMain.SHIPMENTS) >= goal);
        note(goal + " orders shipped after " + event);
    }

    private void audit(String unacknowledged) throws SQLException, IOException {
        List<Entry> orders = shop.entries(ShopMain.ORDERS);
        List<Entry> shipments = shipping.entries(ShippingMain.SHIPMENTS);
        List<String> dropped = consumer.said(ShippingMain.DROPPED);
        List<String> rolledBack = producer.said(ShopMain.ROLLED_BACK);
        // A producer's turns begin again when it does, so the places give the order.
        Audit audit = Audit.of(
                orders.stream()
                        .map(order -> new Audit.Row(order.messageId(), order.customer(), order.place()))
                        .toList(),
                Set.copyOf(producer.said(ShopMain.CONFIRMED)),
                shipments.stream().map(Entry::messageId).toList());
        note(audit + ", " + rolledBack.size() + " rolled back, " + dropped.size() + " duplicates dropped");

        assertThat(audit).isEqualTo(new Audit(orders.size(), orders.size(), 0, 0, 0, 0, List.of()));
        assertThat(shipments.stream().map(Entry::content))
                .containsExactlyInAnyOrderElementsOf(
                        orders.stream().map(Entry::content).toList());
        assertThat(backlog().deadLetters()).as("the outbox's dead letters").isZero();
        try (DeadLetterQueue dead = broker.deadLetters()) {
            assertThat(dead.list(SOME)).as("the consumer's dead letters").isEmpty();
        }
        assertThat(dropped).as("duplicates that the inbox dropped").contains(unacknowledged);
        assertThat(rolledBack).as("transactions that rolled back").isNotEmpty();
    }

    private void await(String goal, BooleanSupplier condition) {
        waits.until(goal, () -> {
            waits.pause(BETWEEN_LOOKS);
            producer.requireRunning();
            relay.requireRunning();
            consumer.requireRunning();
            return condition.getAsBoolean();
        });
    }

    private Status.Backlog backlog() {
        return waits.forResult("the outbox's status", () -> outbox.status().of(OutboxDrill.DESTINATION));
    }

    private static long count(Database db, String table) {
        try {
            return db.read(connection -> {
                try (Statement statement = connection.createStatement();
                        ResultSet row = statement.executeQuery("SELECT COUNT(DISTINCT message_id) FROM " + table)) {
                    row.next();
                    return row.getLong(1);
                }
            });
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }

    private void note(String event) {
        System.out.println(broker.description() + " at " + Waits.since(began).toMillis() + " ms: " + event);
    }

    private static List<String> arguments(Site site, String... others) {
        return Stream.concat(site.login().stream(), Stream.of(others)).toList();
    }

    /** JSON is YAML too. Every setting is left at its default. */
    private String relayFile() {
        var mapper = new ObjectMapper();
        ObjectNode file = mapper.createObjectNode();
        List<String> login = shop.login();
        file.putObject("database")
                .put("url", login.get(0))
                .put("user", login.get(1))
                .put("password", login.get(2))
                .put("schema", shop.name());
        file.putObject("destinations").set(OutboxDrill.DESTINATION, mapper.valueToTree(broker.destination()));
        return file.toPrettyString();
    }

    private static void printLogs(Folder folder) throws IOException {
        try (DirectoryStream<Path> logs = Files.newDirectoryStream(folder.path(), "*.log")) {
            for (Path log : logs) {
                System.out.println(log.getFileName() + ":\n" + Files.readString(log, StandardCharsets.ISO_8859_1));
            }
        }
    }
}
