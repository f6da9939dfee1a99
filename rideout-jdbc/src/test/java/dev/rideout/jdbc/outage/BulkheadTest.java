package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.eventually;
import static dev.rideout.jdbc.outage.Sql.stateOf;
import static dev.rideout.jdbc.outage.Sql.write;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.rideout.Event;
import dev.rideout.jdbc.Database;
import dev.rideout.testkit.DatabaseServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A web server with few threads, whose database is down. */
class BulkheadTest extends OutageTest {
    private static final int THREADS = 12;
    private static final int MAX_WAITING = 8;
    private static final int REQUESTS = 40;
    private static final String BOUND = "rideout.max-waiting=" + MAX_WAITING;

    private final HttpClient client =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final AtomicLong ops = new AtomicLong();
    private HttpServer web;

    @Override
    Vendor vendor() {
        return Vendors.POSTGRESQL;
    }

    @BeforeEach
    void startWebServer() throws IOException {
        ExecutorService workers = Executors.newFixedThreadPool(THREADS);
        web = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 200);
        web.setExecutor(workers);
        serve("/health", () -> {});
        web.start();
        closeLater(() -> {
            web.stop(0);
            workers.shutdownNow();
        });
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 10})
    void aDatabaseBoundsItsWaitersAndShedsTheRest(int poolSize) throws Exception {
        Database database = database(poolSize, BOUND);
        serve("/order", () -> order(database.dataSource()));
        assertBounded();
    }

    @Test
    void soDoesAPlainUrlUnderSomeoneElsesPool() throws Exception {
        DataSource pool = pool(url(BOUND));
        try (Connection connection = pool.getConnection()) {
            listenTo(connection);
        }
        serve("/order", () -> order(pool));
        assertBounded();
    }

    @Test
    void backgroundWorkIsShedFirst() throws Exception {
        Database database = database(10, BOUND);
        serve("/order", () -> order(database.dataSource()));
        serve("/report", () -> order(database.background().dataSource()));
        beginOutage();
        List<CompletableFuture<String>> orders = send("/order", 3);
        eventually(() -> eventsOf(Event.ProbeFailed.class).size() >= 4);

        assertThat(answers(send("/report", 10))).containsOnly(UNAVAILABLE);
        orders.addAll(send("/order", 3));
        eventually(() -> ops.get() == 16);
        proxy.heal();

        assertThat(answers(orders)).containsOnly(NO_ERROR);
        assertThat(answers(send("/report", 1))).containsOnly(NO_ERROR);
        assertThat(ledger()).hasSize(7);
    }

    @Test
    void byDefaultSixtyFourCallersWait() throws Exception {
        Database database = database(10, "rideout.deadline=1m");
        beginOutage();
        List<Future<String>> calls = new ArrayList<>();
        for (int i = 0; i < 100; i++) {
            calls.add(inBackground(() -> stateOf(() -> order(database.dataSource()))));
        }

        eventually(() -> calls.stream().filter(Future::isDone).count() >= 100 - 64);
        proxy.heal();

        int succeeded = 0;
        for (Future<String> call : calls) {
            assertThat(call.get()).isIn(NO_ERROR, UNAVAILABLE);
            succeeded += call.get().equals(NO_ERROR) ? 1 : 0;
        }
        assertThat(succeeded).isBetween(64 - 10, 64);
        assertThat(ledger()).hasSize(succeeded);
    }

    private void assertBounded() throws Exception {
        beginOutage();
        List<CompletableFuture<String>> orders = send("/order", REQUESTS);

        eventually(() -> orders.stream().filter(Future::isDone).count() >= REQUESTS - MAX_WAITING);
        long start = System.nanoTime();
        assertThat(answers(send("/health", 1))).containsExactly(NO_ERROR);
        System.out.println("TIME a request that needs no database: " + (System.nanoTime() - start) / 1_000_000 + " ms");
        List<CompletableFuture<String>> waiting =
                orders.stream().filter(order -> !order.isDone()).toList();
        assertThat(waiting).hasSizeBetween(1, MAX_WAITING);
        System.out.println(waiting.size() + " requests wait");
        proxy.heal();

        assertThat(answers(waiting)).containsOnly(NO_ERROR);
        assertThat(answers(orders)).filteredOn(UNAVAILABLE::equals).hasSize(REQUESTS - waiting.size());
        assertThat(ledger()).hasSize(waiting.size()).doesNotHaveDuplicates();
        awaitEvent(Event.Shed.class);
    }

    private Database database(int poolSize, String setting) throws SQLException {
        return closeLater(Database.builder(url(setting))
                .user(account.name())
                .password(account.password())
                .poolSize(poolSize)
                .listener(events::add)
                .open());
    }

    private void order(DataSource pool) throws SQLException {
        long op = ops.incrementAndGet();
        try (Connection connection = pool.getConnection()) {
            write(connection, op);
        }
    }

    /** Answers with the SQLState that the work ended in. */
    private void serve(String path, Sql.Call work) {
        web.createContext(path, exchange -> {
            try (exchange) {
                exchange.getResponseHeaders().add("State", stateOf(work));
                exchange.sendResponseHeaders(204, -1);
            } catch (Exception e) {
                throw new IOException(e);
            }
        });
    }

    private List<CompletableFuture<String>> send(String path, int count) {
        HttpRequest request = HttpRequest.newBuilder(URI.create(
                        "http://" + DatabaseServer.HOST + ":" + web.getAddress().getPort() + path))
                .POST(HttpRequest.BodyPublishers.noBody())
                .build();
        return IntStream.range(0, count)
                .mapToObj(i -> client.sendAsync(request, HttpResponse.BodyHandlers.discarding())
                        .thenApply(response ->
                                response.headers().firstValue("State").orElseThrow()))
                .collect(Collectors.toCollection(ArrayList::new));
    }

    private static List<String> answers(List<CompletableFuture<String>> calls) {
        return calls.stream().map(CompletableFuture::join).toList();
    }
}
