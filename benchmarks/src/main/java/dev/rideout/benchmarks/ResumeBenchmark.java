package dev.rideout.benchmarks;

import dev.rideout.testkit.DatabaseServer;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/**
 * The time from a killed server's return to a service's first successful write. All contenders share each server and
 * each outage. The server has returned at the start of the first login that succeeds, tried every 10 ms.
 */
public final class ResumeBenchmark {
    private static final int SERVICES_EACH = 3;
    private static final long TARGET_MILLIS = 600;
    private static final Duration POLL = Duration.ofMillis(10);
    private static final Duration CALM = Duration.ofSeconds(1);
    private static final long PATIENCE_SECONDS = 60;

    /** Each has a server of its own, and they run side by side. */
    private static final List<Series> SERIES = List.of(new Series(List.of(1, 3), 4), new Series(List.of(20), 2));

    /** @param outages the seconds from a kill to the next start */
    private record Series(List<Integer> outages, int kills) {}

    private final Databases database;
    private final DatabaseServer server;
    private final ExecutorService threads;
    private final List<Writers> services = new ArrayList<>();
    private final StringBuilder report = new StringBuilder();

    private ResumeBenchmark(Databases database, DatabaseServer server, ExecutorService threads) {
        this.database = database;
        this.server = server;
        this.threads = threads;
    }

    public static void main(String[] arguments) throws Exception {
        ExecutorService threads = Executors.newCachedThreadPool();
        try {
            List<Future<String>> reports = new ArrayList<>();
            for (Databases database : Databases.values()) {
                for (Series series : SERIES) {
                    if (series.outages().stream().anyMatch(seconds -> Comparison.wanted(row(database, seconds)))) {
                        reports.add(threads.submit(() -> {
                            try (Databases.Running running = database.launch()) {
                                return new ResumeBenchmark(database, running.server(), threads).run(series);
                            }
                        }));
                    }
                }
            }
            for (Future<String> report : reports) {
                System.out.print(report.get());
            }
        } finally {
            threads.shutdownNow();
        }
    }

    private static String row(Databases database, int seconds) {
        return database + ", " + seconds + " s";
    }

    private String run(Series series) throws Exception {
        try {
            for (Writers.Kind kind : Writers.Kind.values()) {
                for (int i = 0; i < SERVICES_EACH; i++) {
                    services.add(new Writers(kind, server, "service_" + services.size()));
                }
            }
            for (int seconds : series.outages()) {
                if (Comparison.wanted(row(database, seconds))) {
                    measure(seconds, series.kills());
                }
            }
            audit();
            return report.toString();
        } finally {
            services.forEach(Writers::close);
        }
    }

    private void measure(int seconds, int kills) throws Exception {
        Map<Writers.Kind, Samples> delays = new EnumMap<>(Writers.Kind.class);
        for (int kill = 0; kill < kills; kill++) {
            Thread.sleep(CALM.toMillis());
            server.kill();
            TimeUnit.SECONDS.sleep(seconds);
            List<CompletableFuture<Long>> successes =
                    services.stream().map(Writers::nextSuccess).toList();
            Future<Long> returned = threads.submit(this::awaitReturn);
            server.start();
            for (int i = 0; i < services.size(); i++) {
                long nanos = successes.get(i).get(PATIENCE_SECONDS, TimeUnit.SECONDS) - returned.get();
                delays.computeIfAbsent(services.get(i).kind, kind -> new Samples())
                        .add(nanos / 1e6);
            }
        }
        delays.forEach((kind, millis) -> line(
                row(database, seconds) + ", " + kind,
                String.format(Locale.ROOT, "%,.0f ms, at worst %,.0f", millis.quantile(0.5), millis.quantile(1))
                        + (kind == Writers.Kind.RIDEOUT ? verdict(millis) : "")));
    }

    /** The target is for the slowest sample. */
    private static String verdict(Samples millis) {
        return (millis.quantile(1) <= TARGET_MILLIS ? "  meets " : "  MISSES ") + TARGET_MILLIS;
    }

    private long awaitReturn() throws InterruptedException {
        while (true) {
            long began = System.nanoTime();
            try {
                server.connect().close();
                return began;
            } catch (SQLException e) {
                Thread.sleep(POLL.toMillis());
            }
        }
    }

    private void audit() throws SQLException, InterruptedException {
        Map<Writers.Kind, Writers.Audit> audits = new EnumMap<>(Writers.Kind.class);
        for (Writers service : services) {
            audits.merge(service.kind, service.audit(), Writers.Audit::plus);
        }
        audits.forEach((kind, audit) -> {
            line(
                    "  audit, " + kind,
                    String.format(
                            Locale.ROOT,
                            "%,d writes, %,d errors, %d lost, %d doubled",
                            audit.writes(),
                            audit.errors(),
                            audit.lost(),
                            audit.doubled()));
            if (kind == Writers.Kind.RIDEOUT && audit.lost() + audit.doubled() > 0) {
                throw new IllegalStateException("Rideout failed its audit:\n" + report);
            }
        });
    }

    private void line(String row, String figures) {
        report.append(String.format(Locale.ROOT, "%-52s %s%n", row, figures));
    }
}
