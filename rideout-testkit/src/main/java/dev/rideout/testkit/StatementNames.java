package dev.rideout.testkit;

import java.util.LinkedHashMap;
import java.util.Map;

/** The SQL behind the names that one connection has prepared. Past the limit, the least recently used is forgotten. */
final class StatementNames<K> {
    private static final int LIMIT = 4096;

    private final Map<K, String> sql = new LinkedHashMap<>(16, 0.75f, true);

    void put(K name, String text) {
        sql.put(name, text);
        if (sql.size() > LIMIT) {
            sql.remove(sql.keySet().iterator().next());
        }
    }

    String get(K name) {
        return sql.getOrDefault(name, "");
    }

    void remove(K name) {
        sql.remove(name);
    }
}
