package dev.rideout.http.okhttp;

import dev.rideout.Policy;
import dev.rideout.http.RideoutHttp;
import dev.rideout.http.call.Upstreams;
import okhttp3.OkHttpClient;

/**
 * Gives an OkHttp client the rules of {@link RideoutHttp}, and turns its own resends off.
 *
 * <pre>{@code
 * OkHttpClient client = RideoutOkHttp.wrap(new OkHttpClient());
 * }</pre>
 */
@SuppressWarnings("exports") // A transitive requirement would force an optional library on every user.
public final class RideoutOkHttp {
    private RideoutOkHttp() {}

    /** A client with the settings of the given one, and the default policy. */
    public static OkHttpClient wrap(OkHttpClient client) {
        return wrap(client, Policy.defaults());
    }

    /** A client with the settings of the given one. */
    public static OkHttpClient wrap(OkHttpClient client, Policy policy) {
        return wrap(client, RideoutHttp.builder().policy(policy).build());
    }

    /** A client that shares circuits, budgets and services with the other clients of {@code rideout}. */
    public static OkHttpClient wrap(OkHttpClient client, RideoutHttp rideout) {
        if (!(rideout instanceof Upstreams upstreams)) {
            throw new IllegalArgumentException("Expected a RideoutHttp made by RideoutHttp.builder()");
        }
        OkHttpClient.Builder builder = client.newBuilder().retryOnConnectionFailure(false);
        // Wrapping a wrapped client replaces our interceptors, so that there is one layer of retries.
        builder.interceptors().removeIf(RetryInterceptor.class::isInstance);
        builder.networkInterceptors().removeIf(HopInterceptor.class::isInstance);
        RetryInterceptor retries = new RetryInterceptor(upstreams, builder.build());
        builder.networkInterceptors().add(0, retries.network);
        upstreams.checks().offer(retries::check);
        return builder.addInterceptor(retries).build();
    }
}
