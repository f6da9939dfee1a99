package dev.rideout.cli.drill;

import dev.rideout.cli.command.UsageException;
import dev.rideout.cli.command.Vendor;
import dev.rideout.spi.Settings;
import java.util.Arrays;

/** The values of {@code --workload}. */
enum Workload {
    TRANSFERS,
    /** Each transfer also inserts a parent row, whose generated key goes into its ledger row. */
    KEYS;

    static Workload named(String name) {
        return Arrays.stream(values())
                .filter(workload -> workload.toString().equals(name))
                .findFirst()
                .orElseThrow(() -> new UsageException("--workload takes transfers or keys, not '" + name + "'."));
    }

    /** Whether the server may have forgotten the keys that it handed out, so that a replay cannot keep them. */
    boolean mayBeRefused(FaultKind fault, Target target) {
        Vendor vendor = target.direct().vendor();
        boolean forgets = switch (fault) {
            case CRASH, FAILOVER -> target.server().isPresent();
            case RESTART -> target.server().isPresent() && vendor != Vendor.POSTGRESQL;
            default -> false;
        };
        return this == KEYS && (forgets || vendor == Vendor.H2);
    }

    @Override
    public String toString() {
        return Settings.word(this);
    }
}
