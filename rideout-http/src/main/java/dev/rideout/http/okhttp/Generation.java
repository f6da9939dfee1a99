package dev.rideout.http.okhttp;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.List;
import okhttp3.Dns;

/** One set of connections in OkHttp's pool. OkHttp reuses a connection only under an equal resolver. */
final class Generation {
    /** The connections that the wrapped client shares with the bare one. */
    static final Generation FIRST = new Generation();

    Dns resolver(Dns dns) {
        return equals(FIRST) ? dns : new Resolver(dns, this);
    }

    private record Resolver(Dns dns, Generation generation) implements Dns {
        @Override
        public List<InetAddress> lookup(String host) throws UnknownHostException {
            return dns.lookup(host);
        }

        @Override
        public Dns.Call newCall(Dns.Request request) {
            return dns.newCall(request);
        }
    }
}
