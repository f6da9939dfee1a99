package dev.rideout.cli.drill;

import java.util.SplittableRandom;

/**
 * One piece of the workload. It follows from its number alone, so every contender gets the same work, and the audit
 * knows what each ledger row should say.
 */
record Operation(int number, Kind kind, int payer, int payee, int amount) {
    static final int ACCOUNTS = 1000;

    enum Kind {
        /** An explicit transaction: a read, two balances and a ledger row. */
        TRANSFER,
        /** An autocommit write: a ledger row that moves no balance yet. */
        ORDER,
        /** An autocommit read. */
        LOOKUP
    }

    static Operation numbered(int number) {
        var random = new SplittableRandom(number);
        Kind kind = switch (number % 4) {
            case 1 -> Kind.ORDER;
            case 3 -> Kind.LOOKUP;
            default -> Kind.TRANSFER;
        };
        int payer = random.nextInt(ACCOUNTS);
        int payee = (payer + random.nextInt(1, ACCOUNTS)) % ACCOUNTS;
        return new Operation(number, kind, payer, payee, random.nextInt(1, 100));
    }

    boolean writes() {
        return kind != Kind.LOOKUP;
    }
}
