package dev.rideout.outbox;

import dev.rideout.RejectedException;
import dev.rideout.spi.Causes;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.net.http.HttpTimeoutException;
import java.sql.SQLTransientConnectionException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/**
 * What became of one attempt to deliver a message. Only {@link Failed} uses up an attempt, so an outage never makes a
 * dead letter.
 *
 * <pre>{@code
 * return status == 503 ? Outcome.unavailable(new IOException("HTTP 503")) : Outcome.delivered();
 * }</pre>
 */
public sealed interface Outcome {
    /** The receiver has the message, durably. */
    record Delivered() implements Outcome {}

    /**
     * The destination is down, overloaded or refuses the login, or it is unknown whether the message arrived. The
     * destination pauses, for at least {@code retryAfter}.
     */
    record Unavailable(Throwable cause, Duration retryAfter) implements Outcome {
        /** Refuses null. */
        public Unavailable {
            Objects.requireNonNull(cause, "cause");
            Objects.requireNonNull(retryAfter, "retryAfter");
        }
    }

    /**
     * The destination is up, but has no place for this message's topic: a queue or topic is missing, full or forbidden.
     * That topic waits. The reason is logged, so it holds no secret and no payload.
     */
    record Unroutable(String reason) implements Outcome {
        /** Refuses null. */
        public Unroutable {
            Objects.requireNonNull(reason, "reason");
        }
    }

    /**
     * Something is wrong with this message.
     *
     * @param error logged and listed, so it holds no secret and no payload
     * @param detail kept with the dead letter only
     * @param permanent whether to park the message without another attempt
     */
    record Failed(String error, String detail, boolean permanent) implements Outcome {
        /** Refuses null. */
        public Failed {
            Objects.requireNonNull(error, "error");
            Objects.requireNonNull(detail, "detail");
        }
    }

    /** See {@link Delivered}. */
    static Outcome delivered() {
        return new Delivered();
    }

    /** See {@link Unavailable}. */
    static Outcome unavailable(Throwable cause) {
        return new Unavailable(cause, Duration.ZERO);
    }

    /**
     * Judges an exception and its causes. A {@link PermanentFailureException} parks the message. A failed or silent connection,
     * an unavailable database or an open circuit is an outage. Anything else is a failed attempt.
     */
    static Outcome of(Throwable failure) {
        Throwable thrown = Causes.unwrap(failure);
        List<Throwable> chain = Causes.chain(thrown);
        boolean permanent = chain.stream().anyMatch(PermanentFailureException.class::isInstance);
        if (!permanent && chain.stream().anyMatch(Outcome::isOutage)) {
            return unavailable(thrown);
        }
        List<String> lines = chain.stream().map(Throwable::toString).toList();
        return new Failed(Causes.describe(thrown), String.join("\ncaused by ", lines), permanent);
    }

    private static boolean isOutage(Throwable cause) {
        // Beside class 08: Rideout's own, then PostgreSQL's and H2's for a server that is away or full.
        Set<String> away = Set.of("58000", "57P01", "57P02", "57P03", "53300", "90067", "90098", "90121");
        return cause instanceof SocketException
                || cause instanceof UnknownHostException
                || cause instanceof SocketTimeoutException
                || cause instanceof HttpTimeoutException
                || cause instanceof RejectedException
                || cause instanceof SQLTransientConnectionException
                || Causes.sqlState(cause)
                        .filter(state -> state.startsWith("08") || away.contains(state))
                        .isPresent();
    }
}
