package dev.rideout.http.okhttp;

import dev.rideout.Clock;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import okhttp3.Call;
import okhttp3.Interceptor;
import okhttp3.Response;

/** Shows each request that has got a connection to the attempt that it belongs to. */
final class HopInterceptor implements Interceptor {
    /** By call, because an interceptor in between may build a new request without our tags. */
    final Map<Call, Hops> underWay = new ConcurrentHashMap<>();

    final IdleConnections idle;

    HopInterceptor(Clock clock) {
        idle = new IdleConnections(clock);
    }

    @Override
    public Response intercept(Chain chain) throws IOException {
        Hops hops = underWay.get(chain.call());
        return hops == null ? chain.proceed(chain.request()) : hops.send(chain);
    }
}
