package dev.rideout.cli.drill;

import dev.rideout.testkit.Request;
import dev.rideout.testkit.RequestMatcher;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Matches the request that makes a numbered write permanent, once for each operation. Fifty strikes then hit fifty
 * operations in every lane, however fast a contender retries.
 */
final class FirstCommits implements RequestMatcher {
    private final Contender contender;
    private final Bank bank;
    /** Stays small, because a fault stops asking once it is spent. */
    private final Set<String> matched = ConcurrentHashMap.newKeySet();

    FirstCommits(Contender contender, Bank bank) {
        this.contender = contender;
        this.bank = bank;
    }

    @Override
    public boolean matches(Request request) {
        return committedBy(request)
                .filter(sql -> sql.endsWith("*/"))
                // Only the number: a driver may write values into the text, and a retry has another generated key.
                .map(sql -> matched.add(sql.substring(sql.lastIndexOf("/*"))))
                .orElse(false);
    }

    /** Rideout follows an autocommit write with a COMMIT. With a vendor's driver, that write is its own commit. */
    private Optional<String> committedBy(Request request) {
        boolean guarded = contender == Contender.RIDEOUT;
        if (request.commits()) {
            return lastBooking(request.earlierSql()).filter(sql -> guarded || !Bank.isOrder(sql));
        }
        return lastBooking(request.sql()).filter(sql -> !guarded && Bank.isOrder(sql));
    }

    private Optional<String> lastBooking(List<String> statements) {
        return statements.stream().filter(sql -> sql.contains(bank.ledger())).reduce((earlier, later) -> later);
    }
}
