package dev.rideout.jdbc.endpoint;

import dev.rideout.Clock;
import dev.rideout.Policy;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;

/** The driver's endpoints, so that connections opened with the same URL and properties share one. */
public final class Registry {
    /** Past this, the one least lately connected to is forgotten. Its open connections keep it working. */
    private static final int LIMIT = 1024;

    private final Map<Key, Endpoint> endpoints = new LinkedHashMap<>(16, 0.75f, true);

    /** The password is left out, so that rotating it doesn't split the circuit. */
    private record Key(String url, Map<Object, Object> properties, Map<String, String> settings) {}

    public synchronized Endpoint endpoint(RideoutUrl url) throws SQLException {
        RideoutUrl shared = url.withoutPasswords();
        Key key = new Key(shared.vendorUrl(), new HashMap<>(shared.login()), url.settings());
        Endpoint endpoint = endpoints.get(key);
        if (endpoint == null) {
            endpoint = new Endpoint(url, Options.of(Policy.defaults(), url.settings()), Clock.system());
            if (endpoints.size() == LIMIT) {
                var eldest = endpoints.values().iterator();
                eldest.next().gate().retire();
                eldest.remove();
            }
            endpoints.put(key, endpoint);
        }
        return endpoint;
    }
}
