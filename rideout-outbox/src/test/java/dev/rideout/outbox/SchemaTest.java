package dev.rideout.outbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariDataSource;
import dev.rideout.jdbc.Database;
import dev.rideout.outbox.store.Format;
import dev.rideout.outbox.store.Installation;
import dev.rideout.outbox.store.MessageTables;
import dev.rideout.outbox.store.Store;
import dev.rideout.testkit.Fault;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.RequestMatcher;
import java.sql.Connection;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

@ParameterizedClass
@EnumSource(Vendor.class)
class SchemaTest extends OutboxFixture {
    private static final int RACERS = 4;

    @Parameter
    Vendor vendor;

    @Override
    Vendor vendor() {
        return vendor;
    }

    private static void race(Callable<?> work) throws Exception {
        ExecutorService threads = Executors.newFixedThreadPool(RACERS);
        CyclicBarrier start = new CyclicBarrier(RACERS);
        Callable<Object> racer = () -> {
            start.await();
            return work.call();
        };
        try {
            for (Future<Object> result : threads.invokeAll(Collections.nCopies(RACERS, racer))) {
                result.get();
            }
        } finally {
            threads.shutdownNow();
        }
    }

    @Test
    void instancesThatStartTogetherAllGetAWorkingOutbox() throws Exception {
        Outbox.Builder fresh = Outbox.builder(db.dataSource()).schema(schema + "_race");

        race(() -> {
            Outbox opened = fresh.open();
            return db.transaction(connection -> opened.add(connection, message("t", "a1")));
        });

        Arrivals arrivals = new Arrivals();
        assertThat(relay(fresh.open(), Subscription.handler("d", arrivals)).runOnce())
                .isTrue();
        assertThat(arrivals.size()).isEqualTo(RACERS);
    }

    @Test
    void aStepWhoseReplyIsLostIsRunAgain() throws Exception {
        FaultProxy proxy = proxy();
        Database through = database(server.url(proxy));
        Fault lost = proxy.dropReply(RequestMatcher.running("_cut.outbox_router ("), 1);

        Outbox opened =
                Outbox.builder(through.dataSource()).schema(schema + "_cut").open();

        assertThat(lost.fired()).isEqualTo(1);
        assertThat(opened.status().destinations()).isEmpty();
    }

    @Test
    void thePooledConnectionThatInstalledThemStillRecovers() throws Exception {
        FaultProxy proxy = proxy();
        Database one = closeLater(Database.builder(server.url(proxy))
                .user(vendor.owner().name())
                .password(vendor.owner().password())
                .poolSize(1)
                .open());
        Outbox opened = Outbox.builder(one.dataSource()).schema(schema + "_own").open();
        Fault lost = proxy.dropReply(RequestMatcher.running("outbox_unwanted"), 1);

        assertThat(opened.status().unwanted()).isEmpty();

        assertThat(lost.fired()).isEqualTo(1);
    }

    @Test
    void aMigrationKeepsTheMessagesAndAnOlderReleaseThenRefusesTheTables() throws Exception {
        add("a1");
        Format next = new Format(
                "outbox",
                List.of(
                        MessageTables.FORMAT.versions().get(0),
                        dialect -> dialect.table("outbox_later", "n INTEGER PRIMARY KEY")));
        Store store = outbox.store;

        race(() -> {
            new Installation(List.of(next)).asGuest(store);
            return null;
        });

        assertThat(store.autocommit(next::version)).isEqualTo(2);
        assertThat(List.of(count("outbox"), count("outbox_later"))).containsExactly(1L, 0L);
        assertThatThrownBy(() -> outbox(db)).hasMessageContaining("format 2").hasMessageContaining("Upgrade");
    }

    @Test
    void thePrintedScriptInstallsTheSameTablesAndCanBeRunAgain() throws Exception {
        String printed = schema + "_printed";
        Connection connection = direct();
        assertThat(OutboxSchema.exists(connection, printed)).isFalse();
        String script = OutboxSchema.script(vendor.name().toLowerCase(Locale.ROOT), printed);

        for (String statement : (script + script).split(";\n", 0)) {
            execute(connection, statement);
        }

        assertThat(OutboxSchema.install(connection, printed)).isFalse();
    }

    @Test
    void theRelayGivesAConnectionBackAsItFoundIt() throws Exception {
        HikariDataSource one = plain(server.url());
        one.setMaximumPoolSize(1);
        String setting = switch (vendor) {
            case POSTGRESQL ->
                "SELECT current_setting('enable_seqscan') || current_setting('idle_in_transaction_session_timeout')";
            case MARIADB -> "SELECT CONCAT(@@wait_timeout, @@tx_isolation)";
            case H2 -> "SELECT isolation_level FROM information_schema.sessions WHERE session_id = SESSION_ID()";
        };
        one.setTransactionIsolation("TRANSACTION_SERIALIZABLE");
        Outbox shared = Outbox.builder(one).schema(schema).open();
        Callable<List<String>> read = () -> shared.store.autocommit(sql -> sql.list(setting, row -> row.getString(1)));
        List<String> before = read.call();
        add("a1");

        assertThat(relay(shared, Subscription.handler("d", delivery -> {})).runOnce())
                .isTrue();

        assertThat(read.call()).isEqualTo(before);
    }
}
