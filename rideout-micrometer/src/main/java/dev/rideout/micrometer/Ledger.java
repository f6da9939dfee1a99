package dev.rideout.micrometer;

import dev.rideout.CircuitHandle;
import dev.rideout.CircuitHandle.Kind;
import dev.rideout.spi.Settings;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.ReentrantLock;

/**
 * One registry's accounts, by kind and name. None is ever removed, so that no counter falls or starts again; the limit
 * on names bounds them. It is for each kind, so that a crawler's hosts can't crowd out the database.
 */
final class Ledger {
    private record Key(Kind kind, String name) {}

    final MeterRegistry registry;

    private final ReentrantLock lock = new ReentrantLock();
    private final Map<Key, Account> accounts = new LinkedHashMap<>();
    private final Map<Kind, Names> names = new HashMap<>();

    Ledger(MeterRegistry registry) {
        this.registry = registry;
    }

    /** Unless it is to {@code publish}, a new account counts in private: another ledger reports its circuits. */
    Account watch(CircuitHandle circuit, boolean publish) {
        Account account = account(circuit.kind(), circuit.name(), publish);
        account.circuits.add(circuit);
        return account;
    }

    void unwatch(CircuitHandle circuit) {
        account(circuit.kind(), circuit.name(), true).remove(circuit);
    }

    boolean watches(CircuitHandle circuit) {
        return candidates(circuit.name()).stream().anyMatch(account -> account.circuits.contains(circuit));
    }

    /** An event carries a name and no kind. One that comes after its circuit has closed still finds the name's account. */
    Account named(String name) {
        List<Account> candidates = candidates(name);
        return candidates.stream()
                .filter(account -> account.circuits.hasNamed(name))
                .findFirst()
                .or(() -> candidates.stream()
                        .filter(account -> account.name.equals(name))
                        .findFirst())
                .or(() -> candidates.stream().findFirst())
                .orElseGet(() -> account(Kind.DEPENDENCY, name, true));
    }

    private List<Account> candidates(String name) {
        lock.lock();
        try {
            List<Account> found = new ArrayList<>();
            for (Account account : accounts.values()) {
                if (account.name.equals(name) || account.name.equals(Names.OTHER)) {
                    found.add(account);
                }
            }
            return found;
        } finally {
            lock.unlock();
        }
    }

    private Account account(Kind kind, String name, boolean publish) {
        Account account;
        lock.lock();
        try {
            String tag = names.computeIfAbsent(kind, unused -> new Names(Names.MOST_DEPENDENCIES))
                    .tag(name);
            Key key = new Key(kind, tag);
            account = accounts.get(key);
            if (account != null) {
                return account;
            }
            Tags tags = Tags.of("dependency", tag, "kind", Settings.word(kind));
            account = new Account(kind, tag, new Meters(publish ? registry : new CompositeMeterRegistry(), tags, this));
            accounts.put(key, account);
        } finally {
            lock.unlock();
        }
        // A registry takes locks of its own and calls the application's filters.
        account.publish();
        return account;
    }
}
