package dev.rideout.examples;

import dev.rideout.Dependency;
import dev.rideout.Policy;
import java.io.IOException;
import java.net.ConnectException;
import java.net.SocketTimeoutException;
import java.util.Map;

/** Any remote call: what is retried, what is not, and what happens when the other side stays down. */
public final class RetriedCall {
    private RetriedCall() {}

    public static void main(String[] args) throws IOException {
        // One object for each remote thing, shared by all threads.
        try (Dependency prices = Dependency.of("prices", Policy.defaults())) {
            // A read may be repeated, so it is retried even though it may have arrived.
            Flaky read = new Flaky(2, new SocketTimeoutException());
            String price = prices.callIdempotent(read::send);
            System.out.println("Read " + price + " at attempt " + read.attempts);

            // A write is retried only when the failure proves that it never arrived.
            Flaky refused = new Flaky(1, new ConnectException());
            prices.call(refused::send);
            System.out.println("A refused write succeeded at attempt " + refused.attempts);

            Flaky timedOut = new Flaky(1, new SocketTimeoutException());
            try {
                prices.call(timedOut::send);
            } catch (SocketTimeoutException e) {
                System.out.println("A write that timed out failed at attempt " + timedOut.attempts);
            }
        }

        Policy policy = Policy.of(Map.of("open-after-failures", "5", "half-open-after", "1m"));
        try (Dependency stock = Dependency.of("stock", policy)) {
            Flaky down = new Flaky(Integer.MAX_VALUE, new ConnectException());
            String answer = "";
            for (int i = 0; i < 100; i++) {
                answer = stock.withFallback(failure -> "ask at the till").callIdempotent(down::send);
            }
            System.out.println("100 calls to a dead service made " + down.attempts + " attempts");
            System.out.println("The circuit is " + stock.state() + ", and the answer is: " + answer);
        }
    }

    /** Stands in for your client. */
    private static final class Flaky {
        private final int failures;
        private final IOException failure;
        private int attempts;

        Flaky(int failures, IOException failure) {
            this.failures = failures;
            this.failure = failure;
        }

        String send() throws IOException {
            if (++attempts <= failures) {
                throw failure;
            }
            return "4.20";
        }
    }
}
