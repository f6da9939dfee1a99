package dev.rideout.http.outage;

import java.io.IOException;
import java.net.SocketTimeoutException;
import java.net.http.HttpTimeoutException;
import java.util.List;

/** How an order ended for its caller. */
sealed interface Outcome {
    Order order();

    boolean succeeded();

    /** Whether it ended as an outage should: with an IOException or a 5xx. */
    default boolean failedPlainly() {
        return this instanceof Threw threw ? threw.failure() instanceof IOException : ((Answered) this).status() >= 500;
    }

    /** Whether it is a write without a key that timed out, which may still land and so is not sent again. */
    default boolean isTimedOutPut() {
        return order().kind() == Order.Kind.PUT
                && this instanceof Threw threw
                && (threw.failure() instanceof HttpTimeoutException
                        || threw.failure() instanceof SocketTimeoutException);
    }

    record Answered(Order order, int status, String body, String backend, Wire wire) implements Outcome {
        @Override
        public boolean succeeded() {
            return status == 200 && body.equals(order.echo());
        }
    }

    record Threw(Order order, Exception failure) implements Outcome {
        @Override
        public boolean succeeded() {
            return false;
        }

        @Override
        public String toString() {
            return order.id() + " threw " + failure + " " + List.of(failure.getSuppressed());
        }
    }
}
