package dev.rideout.examples;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.ConnectionFactory;
import dev.rideout.jdbc.Database;
import dev.rideout.outbox.Handler;
import dev.rideout.outbox.Inbox;
import dev.rideout.outbox.Message;
import dev.rideout.outbox.Outbox;
import dev.rideout.outbox.Relay;
import dev.rideout.outbox.Subscription;
import dev.rideout.rabbitmq.RabbitMqDestination;
import dev.rideout.rabbitmq.RetryingRabbitMqConsumer;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.Protocol;
import dev.rideout.testkit.RabbitMqServer;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;

/**
 * From the outbox through RabbitMQ to a consumer with an inbox. The network breaks before the consumer has acknowledged
 * its work. It needs Debian's {@code rabbitmq-server} package, and starts a node of its own.
 */
public final class RabbitMqOrders {
    private RabbitMqOrders() {}

    public static void main(String[] args) throws Exception {
        try (RabbitMqServer broker = RabbitMqServer.launch();
                FaultProxy network = FaultProxy.start("127.0.0.1", broker.port(), Protocol.OPAQUE);
                Database db = Database.open("jdbc:h2:mem:shop", "sa", "")) {
            declareExchangeAndQueue(broker.uri());
            Outbox outbox = Outbox.open(db.dataSource());
            Inbox inbox = Inbox.open(db.dataSource());
            db.transaction(connection -> Sql.update(connection, "CREATE TABLE parcels (item VARCHAR(20))"));

            Semaphore shipped = new Semaphore(0);
            Handler ship = delivery -> {
                if (db.transaction(connection -> inbox.once(
                        connection,
                        "shipping",
                        delivery.id(),
                        () -> Sql.update(connection, "INSERT INTO parcels VALUES (?)", delivery.text())))) {
                    System.out.println("Shipped " + delivery.text());
                    if (delivery.text().equals("tea")) {
                        network.resetAll();
                        System.out.println("Broke the connection before the acknowledgement");
                    }
                    shipped.release();
                }
            };

            try (Relay relay = Relay.builder(outbox)
                            .add(Subscription.of("events", RabbitMqDestination.of(broker.uri(), "shop")))
                            .start();
                    RetryingRabbitMqConsumer consumer = RetryingRabbitMqConsumer.builder(
                                    broker.uri(network.port()), "shipping")
                            .queue("placed-orders")
                            .start(ship)) {
                for (String item : List.of("tea", "scones")) {
                    db.transaction(connection -> outbox.add(
                            connection,
                            Message.to("orders")
                                    .key("customer-17")
                                    .type("OrderPlaced")
                                    .payload(item)));
                    shipped.acquire();
                }
            }
            System.out.println("Parcels: "
                    + db.read(connection -> Sql.column(connection, "SELECT item FROM parcels ORDER BY item")));
        }
    }

    /** These are yours to declare. Only durable ones keep a message through a crash. */
    private static void declareExchangeAndQueue(String uri) throws Exception {
        ConnectionFactory factory = new ConnectionFactory();
        factory.setUri(uri);
        try (var connection = factory.newConnection();
                Channel channel = connection.createChannel()) {
            channel.exchangeDeclare("shop", "topic", true);
            channel.queueDeclare("placed-orders", true, false, false, Map.of());
            channel.queueBind("placed-orders", "shop", "orders");
        }
    }
}
