package dev.rideout.benchmarks;

import dev.rideout.cdc.Cdc;
import dev.rideout.jdbc.Database;
import dev.rideout.outbox.Message;
import dev.rideout.outbox.Outbox;
import dev.rideout.outbox.Relay;
import dev.rideout.outbox.Subscription;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.MariaDbServer;
import dev.rideout.testkit.PostgresServer;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * From a producer's commit to the consumer, with CDC and with polling. The producer has a pool and an {@link Outbox} of
 * its own, so the relay hears of its commits only from the database, as it would of another process's.
 */
public final class CdcBenchmark {
    private static final int PAYLOAD_BYTES = 256;
    private static final int KEYS = 1000;
    private static final int BUSY = 200;
    private static final int QUIET = 5;
    private static final int SECONDS = Integer.getInteger("seconds", 15);

    private final Database producer;
    private final Outbox outbox;
    private final BlockingQueue<Double> arrivals = new LinkedBlockingQueue<>();

    private CdcBenchmark(Database producer) throws SQLException {
        this.producer = producer;
        outbox = Outbox.open(producer.dataSource());
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println("ms from the start of the insert to the handler: median / 99th percentile");
        System.out.printf(Locale.ROOT, "  %-18s %16s %16s%n", "", QUIET + " a second", BUSY + " a second");
        try (DatabaseServer server = PostgresServer.launch(Map.of("fsync", "on", "wal_level", "logical"))) {
            compare("PostgreSQL", server);
        }
        try (DatabaseServer server = MariaDbServer.launch(Map.of("log_bin", "binlog", "binlog_format", "ROW"))) {
            compare("MariaDB", server);
        }
    }

    private static void compare(String name, DatabaseServer server) throws Exception {
        String user = server.admin().name();
        String password = server.admin().password();
        for (String source : new String[] {"cdc", "poll"}) {
            try (Database producer = Database.open(server.url(), user, password);
                    Database own = Database.open(server.url(), user, password)) {
                CdcBenchmark benchmark = new CdcBenchmark(producer);
                Relay.Builder builder =
                        Relay.builder(Outbox.open(own.dataSource())).add(benchmark.consumer());
                if (source.equals("cdc")) {
                    builder.source(Cdc.of(server.url(), user, password));
                }
                try (Relay relay = builder.start()) {
                    benchmark.measure(BUSY);
                    String busy = benchmark.measure(BUSY);
                    String quiet = benchmark.measure(QUIET);
                    System.out.printf(Locale.ROOT, "  %-18s %16s %16s%n", name + ", " + source, quiet, busy);
                }
            }
        }
    }

    private Subscription consumer() {
        return Subscription.handler("consumer", delivery -> {
            long now = System.nanoTime();
            arrivals.add((now - ByteBuffer.wrap(delivery.payload()).getLong()) / 1e6);
        });
    }

    /** The gaps are random, so that no poll falls into step with them. */
    private String measure(int perSecond) throws SQLException, InterruptedException {
        Random gaps = new Random(perSecond);
        int messages = perSecond * SECONDS;
        long due = System.nanoTime();
        for (int n = 0; n < messages; n++) {
            due += (long) (gaps.nextExponential() * 1e9 / perSecond);
            LockSupport.parkNanos(due - System.nanoTime());
            Message message = Message.to("events").key(n % KEYS);
            producer.transaction(connection -> outbox.add(
                    connection,
                    message.payload(ByteBuffer.allocate(PAYLOAD_BYTES)
                            .putLong(System.nanoTime())
                            .array())));
        }
        Samples took = new Samples();
        for (int n = 0; n < messages; n++) {
            Double millis = arrivals.poll(1, TimeUnit.MINUTES);
            if (millis == null) {
                throw new IllegalStateException((messages - n) + " messages never came");
            }
            took.add(millis);
        }
        return String.format(Locale.ROOT, "%.1f / %.1f", took.quantile(0.5), took.quantile(0.99));
    }
}
