package dev.rideout.cli.drill.outbox;

import dev.rideout.jdbc.Database;
import dev.rideout.outbox.Message;
import dev.rideout.outbox.Outbox;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** The drill's {@link Producers} as an {@link Application}: {@code URL USER PASSWORD TOPIC}. */
final class ShopMain {
    static final String NAME = "shop";
    static final String ORDERS = NAME + ".orders";

    /** A command's start: add a message in a transaction that stays open. The answer is its id. */
    static final String LEAVE_OPEN = "leave a transaction open";

    /** A command, answered when the last transaction has ended. */
    static final String STOP = "stop";

    static final String CONFIRMED = "confirmed";
    static final String ROLLED_BACK = "rolled back";

    private final Database db;
    private final Outbox outbox;
    private final String topic;
    private final Producers producers;
    private final List<Connection> leftOpen = new ArrayList<>();

    private ShopMain(List<String> arguments) throws SQLException {
        db = Site.open(arguments, Producers.THREADS + 2);
        outbox = Outbox.builder(db.dataSource()).schema(NAME).open();
        topic = arguments.get(3);
        producers = new Producers(db.dataSource(), outbox, NAME, topic);
    }

    public static void main(String[] arguments) throws Exception {
        var shop = new CompletableFuture<ShopMain>();
        Application.serve(command -> shop.get().obey(command));
        shop.complete(new ShopMain(List.of(arguments)));
        shop.get().run();
    }

    private void obey(String command) throws SQLException {
        if (command.equals(STOP)) {
            producers.stop();
        } else {
            Connection connection = db.dataSource().getConnection();
            leftOpen.add(connection);
            connection.setAutoCommit(false);
            Application.report(
                    command, outbox.add(connection, Message.to(topic).key(0).payload("turn 0")));
        }
    }

    private void run() throws InterruptedException {
        // At this pace even a starved consumer gains on the backlog that a kill leaves.
        producers.ease(true);
        producers.start();
        Set<String> reported = new HashSet<>();
        int rolledBack = 0;
        boolean stopped;
        do {
            Thread.sleep(50);
            stopped = producers.haveStopped();
            for (String id : producers.confirmed()) {
                if (reported.add(id)) {
                    Application.report(CONFIRMED, id);
                }
            }
            while (rolledBack < producers.tally().rolledBack()) {
                Application.report(ROLLED_BACK, ++rolledBack);
            }
        } while (!stopped);
        Application.report(STOP, producers.tally());
        // Ending by itself would look like a crash.
        Thread.currentThread().join();
    }
}
