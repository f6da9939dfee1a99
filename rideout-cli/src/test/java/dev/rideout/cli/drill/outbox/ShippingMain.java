package dev.rideout.cli.drill.outbox;

import dev.rideout.jdbc.Database;
import dev.rideout.kafka.RetryingKafkaConsumer;
import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Inbox;
import dev.rideout.rabbitmq.RetryingRabbitMqConsumer;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;

/** The consumer, an {@link Application} that ships each order: {@code URL USER PASSWORD TOPIC BROKER}. */
final class ShippingMain {
    static final String NAME = "shipping";
    static final String SHIPMENTS = "shipments";

    /** A command's start: handlers wait with the effect written and uncommitted. Each answers with its message's id. */
    static final String HOLD_UNCOMMITTED = "hold before the commit";

    /** A command's start: as that, but with the effect committed and the message unacknowledged. */
    static final String HOLD_COMMITTED = "hold after the commit";

    static final String GO_ON = "go on";
    static final String DROPPED = "dropped";

    private final Database db;
    private final Inbox inbox;
    private final AtomicReference<String> command;

    private ShippingMain(Database db, AtomicReference<String> command) throws SQLException {
        this.db = db;
        this.command = command;
        inbox = Inbox.builder(db.dataSource()).schema(NAME).open();
    }

    public static void main(String[] arguments) throws SQLException {
        var command = new AtomicReference<>(GO_ON);
        Application.serve(command::set);
        var shipping = new ShippingMain(Site.open(List.of(arguments), 4), command);
        String topic = arguments[3];
        String broker = arguments[4];
        if (broker.startsWith("amqp:")) {
            RetryingRabbitMqConsumer.builder(broker, NAME).queue(topic).start(shipping::handle);
        } else {
            // A static member takes its own place again, without waiting for its old session to run out.
            RetryingKafkaConsumer.builder(Map.of("bootstrap.servers", broker, "group.instance.id", "only"), NAME)
                    .topics(topic)
                    .start(shipping::handle);
        }
    }

    private void handle(Delivery delivery) throws SQLException {
        boolean shipped = db.transaction(
                connection -> inbox.once(connection, NAME, delivery.id(), () -> ship(connection, delivery)));
        if (!shipped) {
            Application.report(DROPPED, delivery.id());
        }
        holdIfTold(HOLD_COMMITTED, delivery);
    }

    private void ship(Connection connection, Delivery delivery) throws SQLException {
        try (PreparedStatement insert = connection.prepareStatement("INSERT INTO " + SHIPMENTS + " VALUES (?, ?, ?)")) {
            insert.setString(1, delivery.id());
            insert.setInt(2, Integer.parseInt(Objects.requireNonNull(delivery.key())));
            insert.setInt(3, Integer.parseInt(delivery.text().replace("turn ", "")));
            insert.executeUpdate();
        }
        holdIfTold(HOLD_UNCOMMITTED, delivery);
    }

    private void holdIfTold(String point, Delivery delivery) {
        String told = Objects.requireNonNull(command.get());
        if (told.startsWith(point)) {
            Application.report(told, delivery.id());
            while (told.equals(command.get())) {
                LockSupport.parkNanos(20_000_000);
            }
        }
    }
}
