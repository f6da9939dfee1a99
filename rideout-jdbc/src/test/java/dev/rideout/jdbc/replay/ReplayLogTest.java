package dev.rideout.jdbc.replay;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Clock;
import dev.rideout.Policy;
import dev.rideout.jdbc.dialect.Vendor;
import dev.rideout.jdbc.endpoint.Endpoint;
import dev.rideout.jdbc.endpoint.Link;
import dev.rideout.jdbc.endpoint.Options;
import dev.rideout.jdbc.endpoint.RideoutUrl;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;

class ReplayLogTest {
    private final Values values = new Values(Vendor.H2.dialect());

    /** A result set that notes its calls, and answers differently at one of them. */
    private static final class Rows implements Target {
        final List<Integer> calls = new ArrayList<>();
        int differAt = -1;

        @Override
        public Object on(Link link) {
            return Proxy.newProxyInstance(
                    Rows.class.getClassLoader(), new Class<?>[] {ResultSet.class}, (proxy, method, arguments) -> {
                        boolean differ = calls.size() == differAt;
                        calls.add(arguments == null ? 0 : (Integer) arguments[0]);
                        return arguments == null ? (Object) !differ : "value" + (differ ? -1 : calls.size());
                    });
        }
    }

    /** Column 0 stands for {@code next()}. */
    private static void read(ReplayLog log, Rows rows, List<Integer> columns) throws Exception {
        Method next = ResultSet.class.getMethod("next");
        Method getString = ResultSet.class.getMethod("getString", int.class);
        int calls = 0;
        for (int column : columns) {
            calls++;
            if (column == 0) {
                log.observed(rows, next, new Object[0], true);
            } else {
                log.observed(rows, getString, new Object[] {column}, "value" + calls);
            }
        }
    }

    private static boolean replay(ReplayLog log) throws SQLException {
        RideoutUrl url = RideoutUrl.parse("jdbc:h2:mem:", new Properties());
        try (Endpoint endpoint = new Endpoint(url, Options.of(Policy.defaults(), Map.of()), Clock.system());
                Link link = endpoint.openUnlessAway(url.login())) {
            return log.replay(link);
        }
    }

    @Property(seed = "7", tries = 200)
    void aReplayMakesExactlyTheCallsThatWereMade(
            @ForAll @Size(max = 600) List<@IntRange(min = 0, max = 2) Integer> columns) throws Exception {
        ReplayLog log = new ReplayLog(values, 1 << 20);
        Rows rows = new Rows();
        read(log, rows, columns);

        assertThat(replay(log)).isTrue();
        assertThat(rows.calls).isEqualTo(columns);
    }

    @Property(seed = "11", tries = 200)
    void anyOneDifferentAnswerIsNoticed(
            @ForAll @Size(min = 1, max = 600) List<@IntRange(min = 0, max = 2) Integer> columns,
            @ForAll @IntRange(max = 599) int position)
            throws Exception {
        ReplayLog log = new ReplayLog(values, 1 << 20);
        Rows rows = new Rows();
        read(log, rows, columns);
        rows.differAt = position % columns.size();

        assertThat(replay(log)).isFalse();
    }

    @Test
    void aLongScanFitsInAFewKilobytes() throws Exception {
        ReplayLog log = new ReplayLog(values, 8 * 1024);
        List<Integer> columns = new ArrayList<>();
        for (int row = 0; row < 100_000; row++) {
            columns.addAll(List.of(0, 1, 2));
        }
        read(log, new Rows(), columns);

        assertThat(log.refusal()).isNull();
    }

    @Test
    void pastItsLimitItKeepsNothing() throws Exception {
        ReplayLog log = new ReplayLog(values, 8 * 1024);
        for (int i = 0; i < 100; i++) {
            read(log, new Rows(), List.of(0, 1));
        }

        assertThat(log.refusal()).contains("replay-limit");
        assertThat(log.size()).isZero();
    }
}
