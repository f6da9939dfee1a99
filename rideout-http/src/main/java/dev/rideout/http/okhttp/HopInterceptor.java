package dev.rideout.http.okhttp;

import java.io.IOException;
import okhttp3.Interceptor;
import okhttp3.Response;

/** Shows each request that has got a connection to the attempt that it belongs to. */
final class HopInterceptor implements Interceptor {
    @Override
    public Response intercept(Chain chain) throws IOException {
        Hops hops = chain.request().tag(Hops.class);
        return hops == null ? chain.proceed(chain.request()) : hops.send(chain);
    }
}
