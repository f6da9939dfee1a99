package dev.rideout.cli.drill;

import java.sql.SQLException;
import java.util.BitSet;
import java.util.Map;
import java.util.OptionalLong;
import java.util.TreeMap;

/** What one contender's application was told, operation by operation. No method blocks. */
final class Tally {
    private final BitSet succeeded = new BitSet();
    private final BitSet failed = new BitSet();
    private final Map<String, Integer> causes = new TreeMap<>();
    private int started;
    private int wrongAnswers;
    private long slowestNanos;
    private OptionalLong nextSuccess = OptionalLong.empty();

    /**
     * @param wrongAnswers operations that succeeded, but saw a wrong value or update count
     * @param causes how many errors had each SQLState
     */
    record Answers(
            int started,
            BitSet succeeded,
            BitSet failed,
            int wrongAnswers,
            long slowestNanos,
            Map<String, Integer> causes) {
        int unanswered() {
            return started - succeeded.cardinality() - failed.cardinality();
        }
    }

    synchronized Operation start() {
        return Operation.numbered(started++);
    }

    synchronized void succeeded(Operation operation, boolean right, long beganNanos) {
        long now = System.nanoTime();
        succeeded.set(operation.number());
        wrongAnswers += right ? 0 : 1;
        slowestNanos = Math.max(slowestNanos, now - beganNanos);
        if (nextSuccess.isEmpty()) {
            nextSuccess = OptionalLong.of(now);
        }
    }

    /** Keeps no message: a driver's may quote its URL. */
    synchronized void failed(Operation operation, Exception error, long beganNanos) {
        failed.set(operation.number());
        slowestNanos = Math.max(slowestNanos, System.nanoTime() - beganNanos);
        String state = error instanceof SQLException sql ? sql.getSQLState() : null;
        causes.merge(
                state != null && state.matches("\\w{5}")
                        ? state
                        : error.getClass().getSimpleName(),
                1,
                Integer::sum);
    }

    /** Forgets the successes so far, as far as {@link #nextSuccess} goes. */
    synchronized void watchForSuccess() {
        nextSuccess = OptionalLong.empty();
    }

    /** The {@link System#nanoTime} of the first success since {@link #watchForSuccess}. */
    synchronized OptionalLong nextSuccess() {
        return nextSuccess;
    }

    synchronized int successes() {
        return succeeded.cardinality();
    }

    synchronized int errors() {
        return failed.cardinality();
    }

    synchronized Answers answers() {
        return new Answers(
                started,
                (BitSet) succeeded.clone(),
                (BitSet) failed.clone(),
                wrongAnswers,
                slowestNanos,
                new TreeMap<>(causes));
    }
}
