package dev.rideout.cli.drill;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.cli.command.Vendor;
import dev.rideout.testkit.Request;
import java.util.List;
import org.junit.jupiter.api.Test;

class FirstCommitsTest {
    private static final Bank BANK = Bank.in("s", "t", Workload.TRANSFERS, Vendor.H2);
    private static final String ORDER = "INSERT INTO s.t_ledger VALUES ($1, $2, $3, $4, false) /* 9 */";
    private static final String TRANSFER = "INSERT INTO s.t_ledger VALUES (?, ?, ?, ?, true) /* 6 */";

    private static Request running(String sql, String... earlier) {
        return new Request(List.of(sql), List.of(earlier));
    }

    @Test
    void anOperationIsMatchedAtItsCommitAndItsRetryIsSpared() {
        var aim = new FirstCommits(Contender.BLIND_RETRY, BANK);

        assertThat(aim.matches(running(TRANSFER))).isFalse();
        assertThat(aim.matches(running("COMMIT", ORDER, TRANSFER))).isTrue();
        assertThat(aim.matches(running("COMMIT", TRANSFER))).isFalse();
        assertThat(aim.matches(running("COMMIT", TRANSFER.replace("?", "7")))).isFalse();
    }

    @Test
    void anAutocommitWriteIsItsOwnCommitUnlessRideoutGuardsIt() {
        var plain = new FirstCommits(Contender.PLAIN, BANK);
        var rideout = new FirstCommits(Contender.RIDEOUT, BANK);

        assertThat(plain.matches(running("COMMIT", ORDER))).isFalse();
        assertThat(plain.matches(running(ORDER))).isTrue();
        assertThat(rideout.matches(running(ORDER))).isFalse();
        assertThat(rideout.matches(running("SELECT mark(); COMMIT", ORDER))).isTrue();
    }
}
